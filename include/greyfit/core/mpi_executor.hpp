/// @file
/// Batch work on the processes of an MPI job. This header is opt-in: link with `MPI::MPI_CXX`.
///
///     const MpiSession mpi;
///     const Population population = Hierarchical{.executor = mpi.executor()}.estimate(specimens);
///     if (mpi.rank() == 0) std::cout << population;
///
/// Every rank runs the same program on the same data. Each computes its share of a batch, and all
/// receive all results, or all throw the same exception.
#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <mutex>
#include <new>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/executor.hpp"
#include "greyfit/detail/core/packing.hpp"

namespace greyfit {

namespace detail {

/// An exception in a form that can be sent to another process.
struct PortableError {
  enum class Kind : std::uint8_t { none, general, argument, file, evaluation, memory };

  Kind kind = Kind::none;
  std::string message{};
  Index item = std::numeric_limits<Index>::max();  ///< The position of the work that threw it.

  /// Describes the exception that is being handled.
  [[nodiscard]] static PortableError current(Index item) {
    try {
      throw;
    } catch (const InvalidArgument& error) {
      return {Kind::argument, error.what(), item};
    } catch (const FileError& error) {
      return {Kind::file, error.what(), item};
    } catch (const EvaluationError& error) {
      return {Kind::evaluation, error.what(), item};
    } catch (const std::bad_alloc&) {
      return {Kind::memory, "", item};
    } catch (const std::exception& error) {
      return {Kind::general, error.what(), item};
    } catch (...) {
      return {Kind::general, "a work item threw something that is not an exception", item};
    }
  }

  void throw_if_any() const {
    require<Error>(kind != Kind::general, message);
    require<InvalidArgument>(kind != Kind::argument, message);
    require<FileError>(kind != Kind::file, message);
    require<EvaluationError>(kind != Kind::evaluation, message);
    if (kind == Kind::memory) {
      throw std::bad_alloc();
    }
  }
};

/// What one rank makes of a batch.
struct RankShare {
  PortableError error{};
  std::vector<std::string> results{};
};

auto fields(MaybeConst<PortableError> auto& item) {
  return std::tie(item.kind, item.message, item.item);
}

auto fields(MaybeConst<RankShare> auto& item) { return std::tie(item.error, item.results); }

/// A private communicator, on which every exchange begins with the same roll call. So a rank that
/// has finished can answer the others' next one, and tell them not to wait for it.
class MpiChannel {
 public:
  explicit MpiChannel(MPI_Comm communicator) {
    MPI_Comm_dup(communicator, &communicator_);
    MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(communicator_, &rank_);
    MPI_Comm_size(communicator_, &ranks_);
  }

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int ranks() const { return ranks_; }
  [[nodiscard]] bool open() const { return communicator_ != MPI_COMM_NULL; }

  /// Gives every rank the bytes of every rank, for a batch of `count` items.
  [[nodiscard]] std::vector<std::string> exchange(Index count, const std::string& own) const {
    const std::vector<Answer> answers = roll_call({count, std::ssize(own)});
    for (int rank = 0; rank < ranks_; ++rank) {
      require<Error>(answers[rank][0] != finished, "MPI rank ", rank,
                     " has ended its session, perhaps after an error of its own");
    }
    for (int rank = 1; rank < ranks_; ++rank) {
      require(answers[rank][0] == answers[0][0], "MPI rank 0 has a batch of ", answers[0][0],
              " items, but rank ", rank, " one of ", answers[rank][0],
              "; every rank must make the same calls with the same data");
    }
    // MPI counts in int, so a large exchange takes several rounds.
    const std::int64_t most = std::max(1, (1 << 24) / ranks_);
    std::vector<std::string> all(ranks_);
    std::vector<int> sizes(ranks_);
    std::vector<int> offsets(ranks_ + 1);
    while (true) {
      for (int rank = 0; rank < ranks_; ++rank) {
        sizes[rank] = static_cast<int>(std::min(most, answers[rank][1] - std::ssize(all[rank])));
        offsets[rank + 1] = offsets[rank] + sizes[rank];
      }
      if (offsets.back() == 0) {
        return all;
      }
      std::string round(offsets.back(), '\0');
      MPI_Allgatherv(own.data() + all[rank_].size(), sizes[rank_], MPI_BYTE, round.data(),
                     sizes.data(), offsets.data(), MPI_BYTE, communicator_);
      for (int rank = 0; rank < ranks_; ++rank) {
        all[rank].append(round, offsets[rank], sizes[rank]);
      }
    }
  }

  /// Answers roll calls until every rank has finished.
  void close() {
    const auto working = [](const Answer& answer) { return answer[0] != finished; };
    while (std::ranges::any_of(roll_call({finished, 0}), working)) {
    }
    MPI_Comm_free(&communicator_);
  }

  std::atomic<bool> in_batch = false;

 private:
  using Answer = std::array<std::int64_t, 2>;  ///< Items in the batch, and bytes to send.
  static constexpr std::int64_t finished = -1;

  [[nodiscard]] std::vector<Answer> roll_call(const Answer& own) const {
    std::vector<Answer> answers(ranks_);
    MPI_Allgather(own.data(), 2, MPI_INT64_T, answers.data(), 2, MPI_INT64_T, communicator_);
    return answers;
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int ranks_ = 1;
};

}  // namespace detail

/// Deals the items out to the ranks in turn. MpiSession::executor() makes one. Use it from the
/// thread that made the session; a batch that a work item starts stays on that item's rank.
class MpiExecutor {
 public:
  /// See Executor. A greyfit exception or `std::bad_alloc` keeps its type and message on every
  /// rank; any other becomes an Error with its message.
  /// @throws Error if a rank's session has ended; InvalidArgument if the ranks disagree on `count`.
  [[nodiscard]] std::vector<std::string> map(Index count, const WorkItem& work) const {
    detail::require<Error>(channel_->open(), "the MpiSession of this executor has ended");
    if (channel_->in_batch.exchange(true)) {
      return SerialExecutor::map(count, work);
    }
    std::string packed;
    detail::pack(packed, compute_share(count, work));
    std::vector<detail::RankShare> shares;
    for (std::string& received : channel_->exchange(count, std::exchange(packed, {}))) {
      const std::string owned = std::move(received);
      std::string_view bytes = owned;
      detail::unpack(bytes, shares.emplace_back());
    }
    std::ranges::min_element(shares, {}, [](const detail::RankShare& share) {
      return share.error.item;
    })->error.throw_if_any();
    std::vector<std::string> results(count);
    for (Index i = 0; i < count; ++i) {
      results[i] = std::move(shares[i % channel_->ranks()].results[i / channel_->ranks()]);
    }
    return results;
  }

  /// Whether every rank passes true. With it, the ranks of a fit that they all run stop together.
  /// Inside a work item, only this rank counts. @throws as map() does.
  [[nodiscard]] bool all_agree(bool own) const {
    detail::require<Error>(channel_->open(), "the MpiSession of this executor has ended");
    if (channel_->in_batch) {
      return own;
    }
    const std::vector<std::string> vetoes = channel_->exchange(1, own ? "" : "no");
    return std::ranges::all_of(vetoes, [](const std::string& veto) { return veto.empty(); });
  }

 private:
  friend class MpiSession;

  MpiExecutor(std::shared_ptr<detail::MpiChannel> channel, AnyExecutor local)
      : channel_(std::move(channel)), local_(std::move(local)) {}

  [[nodiscard]] detail::RankShare compute_share(Index count, const WorkItem& work) const {
    const Index rank = channel_->rank();
    const Index ranks = channel_->ranks();
    std::mutex mutex;
    Index first_failed = count;
    detail::RankShare share;
    try {
      share.results = local_.map((count - rank + ranks - 1) / ranks, [&](Index turn) {
        try {
          return work(rank + turn * ranks);
        } catch (...) {
          const std::scoped_lock lock(mutex);
          first_failed = std::min(first_failed, rank + turn * ranks);
          throw;
        }
      });
    } catch (...) {
      share.error = detail::PortableError::current(first_failed);
    }
    channel_->in_batch = false;
    return share;
  }

  std::shared_ptr<detail::MpiChannel> channel_;
  AnyExecutor local_;
};

/// Joins an MPI job for as long as it lives. It starts and ends MPI, unless the program has
/// started MPI itself. Every rank must make one, and its destructor waits for them all.
class MpiSession {
 public:
  /// @throws Error if MPI has already ended: it cannot start twice in a process.
  /// @throws InvalidArgument for a null communicator, or one between two groups.
  explicit MpiSession(MPI_Comm communicator = MPI_COMM_WORLD) {
    int started = 0;
    int ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    detail::require<Error>(ended == 0, "MPI has ended; keep one MpiSession for the whole program");
    owns_mpi_ = started == 0;
    if (owns_mpi_) {
      int provided = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    }
    int between_groups = 0;
    if (communicator != MPI_COMM_NULL) {
      MPI_Comm_test_inter(communicator, &between_groups);
    }
    detail::require(communicator != MPI_COMM_NULL && between_groups == 0,
                    "an MpiSession needs one group of ranks, not MPI_COMM_NULL or an "
                    "intercommunicator; join two groups with MPI_Intercomm_merge");
    channel_ = std::make_shared<detail::MpiChannel>(communicator);
  }

  MpiSession(const MpiSession&) = delete;
  MpiSession& operator=(const MpiSession&) = delete;

  ~MpiSession() {
    int ended = 0;
    MPI_Finalized(&ended);
    if (ended == 0) {
      channel_->close();
      if (owns_mpi_) {
        MPI_Finalize();
      }
    }
  }

  /// This process's number, from 0.
  [[nodiscard]] int rank() const { return channel_->rank(); }

  /// The number of processes.
  [[nodiscard]] int ranks() const { return channel_->ranks(); }

  /// An executor over all ranks, each of which runs its share on `local`: a ThreadExecutor, say.
  /// @throws InvalidArgument if `local` is not serial, but MPI does not allow threads.
  [[nodiscard]] MpiExecutor executor(AnyExecutor local = {}) const {
    int level = 0;
    MPI_Query_thread(&level);
    detail::require(local.serial() || level >= MPI_THREAD_FUNNELED,
                    "this MPI allows no threads within a rank; start it with MPI_Init_thread and "
                    "MPI_THREAD_FUNNELED, or use more ranks");
    return {channel_, std::move(local)};
  }

 private:
  bool owns_mpi_ = false;
  std::shared_ptr<detail::MpiChannel> channel_;
};

}  // namespace greyfit
