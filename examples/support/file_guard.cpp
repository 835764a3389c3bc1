#include "support/file_guard.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

#include <algorithm>
#include <csignal>
#include <fstream>
#include <iterator>
#include <system_error>

#include "support/command_line.hpp"
#include "support/own_files.hpp"
#include "support/text.hpp"

namespace support {
namespace {

namespace fs = std::filesystem;

// Where a write would end up, also through links to a file that does not exist yet.
fs::path destination(fs::path path) {
  constexpr int most_links = 40;  // More are a loop, which the write reports.
  std::error_code ignored;
  for (int depth = 0; depth < most_links && fs::is_symlink(path, ignored); ++depth) {
    path = path.parent_path() / fs::read_symlink(path, ignored);
  }
  const fs::path resolved = fs::weakly_canonical(fs::absolute(path, ignored), ignored);
  return resolved.empty() ? path : resolved;
}

bool is_same_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::is_regular_file(one, ignored) && fs::equivalent(one, other, ignored);
}

bool have_same_destination(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  return fs::exists(one, ignored) ? is_same_file(one, other)
                                  : destination(one) == destination(other);
}

bool have_same_contents(const fs::path& one, const fs::path& other) {
  using Bytes = std::istreambuf_iterator<char>;
  if (!fs::is_regular_file(other)) {
    return false;
  }
  std::ifstream first(one, std::ios::binary);
  std::ifstream second(other, std::ios::binary);
  return std::equal(Bytes(first), Bytes(), Bytes(second), Bytes());
}

volatile std::sig_atomic_t held_signal = 0;

// While it lives, a signal waits. It takes its usual course afterwards.
class HeldSignal {
 public:
  explicit HeldSignal(int number)
      : number_(number), usual_(std::signal(number, [](int caught) { held_signal = caught; })) {}
  HeldSignal(const HeldSignal&) = delete;
  HeldSignal& operator=(const HeldSignal&) = delete;
  ~HeldSignal() {
    std::signal(number_, usual_);
    if (held_signal == number_) {
      held_signal = 0;
      std::raise(number_);
    }
  }

 private:
  int number_;
  void (*usual_)(int);
};

// A new folder inside another, which is removed with all that is left in it, also on Ctrl-C.
class DraftFolder {
 public:
  explicit DraftFolder(const fs::path& parent) {
    int attempt = 0;
    do {
      path_ = parent / concat(".greyfit-drafts-", attempt++);
    } while (!fs::create_directory(path_));
  }
  DraftFolder(const DraftFolder&) = delete;
  DraftFolder& operator=(const DraftFolder&) = delete;
  ~DraftFolder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }

 private:
  HeldSignal interrupt_{SIGINT};
  HeldSignal termination_{SIGTERM};
  fs::path path_;
};

void refuse_output(bool refused, const std::string& flag, const fs::path& path,
                   const std::string& reason) {
  require<UsageError>(!refused, flag, ": cannot write ", path.string(), ": ", reason);
}

}  // namespace

void take_interrupts_on_this_thread() {
#ifdef _POSIX_VERSION
  static pthread_t writer;
  writer = pthread_self();
  const auto pass_on = [](int number) {
    if (pthread_equal(pthread_self(), writer) != 0) {
      std::signal(number, SIG_DFL);
    }
    pthread_kill(writer, number);
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    // One that is ignored, as under nohup, or that has a handler, stays so.
    if (const auto usual = std::signal(number, pass_on); usual != SIG_DFL) {
      std::signal(number, usual);
    }
  }
#endif
}

void FileGuard::reads(const fs::path& path) {
  for (const Output& output : outputs_) {
    refuse_output(is_same_file(output.path, path), output.flag, output.path, "it is also an input");
  }
  inputs_.push_back(path);
}

void FileGuard::writes(const std::string& flag, const fs::path& path) {
  claim(flag, path);
  std::error_code ignored;
  if (overwrite || !fs::is_regular_file(path, ignored) || fs::file_size(path, ignored) == 0) {
    return;
  }
  const auto declared = kinds_.find(flag);
  const bool stated = declared != kinds_.end() && !declared->second.empty();
  refuse_output(!is_own_output(path, flag, stated ? declared->second : path.extension().string()),
                flag, path,
                "it exists, and is not an earlier output of this kind; choose another name, or "
                "give --overwrite to replace it");
}

void FileGuard::claim(const std::string& flag, const fs::path& path) {
  std::error_code ignored;
  refuse_output(path.has_parent_path() && !fs::is_directory(path.parent_path(), ignored), flag,
                path, "its folder does not exist");
  refuse_output(fs::is_directory(path, ignored), flag, path, "it is a folder");
  for (const fs::path& input : inputs_) {
    refuse_output(is_same_file(path, input), flag, path, "it is also an input");
  }
  refuse_output(is_same_file(path, "/dev/stdout") || is_same_file(path, "/dev/stderr"), flag, path,
                "what the program prints goes there too");
  bool known = false;
  for (const Output& output : outputs_) {
    const bool itself = output.flag == flag && output.path == path;
    refuse_output(!itself && have_same_destination(path, output.path), flag, path,
                  output.flag + " writes it too");
    known = known || itself;
  }
  if (!known) {
    outputs_.push_back({flag, path});
  }
}

void FileGuard::fill_folder(const std::string& flag, const fs::path& folder,
                            const std::function<void(const fs::path&)>& write) {
  std::error_code error;
  fs::create_directories(folder, error);
  refuse_output(static_cast<bool>(error), flag, folder, error.message());
  const DraftFolder draft(folder);
  write(draft.path());
  std::vector<fs::path> fresh;
  for (const fs::directory_entry& file : fs::directory_iterator(draft.path())) {
    const fs::path target = folder / file.path().filename();
    claim(flag, target);
    if (overwrite || !fs::exists(fs::symlink_status(target))) {
      fresh.push_back(file.path());
    } else {
      refuse_output(!have_same_contents(file.path(), target), flag, target,
                    "it exists and holds something else; choose another folder, or give "
                    "--overwrite to replace it");
    }
  }
  for (const fs::path& file : fresh) {
    fs::rename(file, folder / file.filename());
  }
}

}  // namespace support
