/// @file
/// A file that appears whole or not at all.
#pragma once

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "greyfit/core/error.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace greyfit::detail {

/// While it lives, Ctrl-C and other requests to end the process wait on this thread.
class HeldInterrupts {
#ifdef _POSIX_VERSION
 public:
  HeldInterrupts() {
    sigset_t held;
    sigemptyset(&held);
    for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
      sigaddset(&held, number);
    }
    pthread_sigmask(SIG_BLOCK, &held, &usual_);
  }
  HeldInterrupts(const HeldInterrupts&) = delete;
  HeldInterrupts& operator=(const HeldInterrupts&) = delete;
  ~HeldInterrupts() { pthread_sigmask(SIG_SETMASK, &usual_, nullptr); }

 private:
  sigset_t usual_{};
#endif
};

/// Writes a draft beside the target, and renames it over the target on commit(). Ctrl-C waits until
/// the draft is gone. A pipe or a device cannot be replaced, so it is written directly.
class AtomicFile {
 public:
  explicit AtomicFile(std::filesystem::path path)
      : shown_(path.string()), target_(std::move(path)) {
    namespace fs = std::filesystem;
    require<FileError>(!shown_.empty(), "cannot write a file without a name");
    std::error_code absent;
    const fs::file_status old = fs::status(target_, absent);
    if (fs::exists(old) && !fs::is_regular_file(old)) {
      file_ = std::fopen(shown_.c_str(), "wb");
      check(file_ != nullptr);
      return;
    }
    require<FileError>(
        !fs::exists(old) || (old.permissions() & fs::perms::owner_write) != fs::perms::none,
        "cannot write ", shown_, ": it is read-only");
    follow_links();
    interrupts_.emplace();
    open_draft();
    if (fs::exists(old)) {
      fs::permissions(draft_, old.permissions(), absent);
    }
  }

  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  ~AtomicFile() {
    if (file_ != nullptr) {
      std::fclose(file_);
    }
    if (!draft_.empty()) {
      std::error_code ignored;
      std::filesystem::remove(draft_, ignored);
    }
  }

  void write(std::string_view bytes) {
    check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
  }

  void commit() {
    check(std::fflush(file_) == 0);
#ifdef _POSIX_FSYNC
    // Without this, a power cut could leave the new name on contents that never reached the disk.
    check(draft_.empty() || ::fsync(::fileno(file_)) == 0 || errno == EINVAL);
#endif
    check(std::fclose(std::exchange(file_, nullptr)) == 0);
    if (!draft_.empty()) {
      std::error_code error;
      std::filesystem::rename(draft_, target_, error);
      require<FileError>(!error, "cannot write ", shown_, ": ", error.message());
      draft_.clear();
    }
  }

 private:
  void check(bool succeeded) const {
    if (!succeeded) {
      const std::error_code cause(errno, std::generic_category());
      fail<FileError>("cannot write ", shown_, ": ",
                      cause == std::errc::no_such_file_or_directory ? "its folder does not exist"
                                                                    : cause.message());
    }
  }

  /// Renaming over a link would replace the link, not the file that it names.
  void follow_links() {
    std::error_code error;
    for (int depth = 0; std::filesystem::is_symlink(target_, error); ++depth) {
      require<FileError>(depth < 40, "cannot write ", shown_, ": its links form a loop");
      target_ = target_.parent_path() / std::filesystem::read_symlink(target_, error);
    }
  }

  /// Mode "x" refuses a name that is taken, so two writers never share a draft.
  void open_draft() {
    for (int attempt = 0; file_ == nullptr; ++attempt) {
      draft_ = target_.parent_path() / concat(".greyfit-draft-", attempt);
      const std::string name = draft_.string();
      file_ = std::fopen(name.c_str(), "wbx");
      check(file_ != nullptr || (errno == EEXIST && attempt < 10'000));
    }
  }

  std::optional<HeldInterrupts> interrupts_;
  std::string shown_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::FILE* file_ = nullptr;
};

}  // namespace greyfit::detail
