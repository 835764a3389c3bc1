// Keeps a program from writing over a user's file or what it reads, or two results into one file.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace support {

// Files are compared by what they are, so another spelling, a link or a hard link hides nothing.
// A device or a pipe holds no data to lose, and may be shared. Each refusal is a UsageError.
class FileGuard {
 public:
  bool overwrite = false;  // Lets an output replace a file that greyfit did not write.

  // Says what `flag` writes, by an extension such as ".csv". By default, its file's name does.
  void declare(const std::string& flag, const std::string& kind) { kinds_[flag] = kind; }

  [[nodiscard]] bool is_declared(const std::string& flag) const { return kinds_.contains(flag); }

  // Refuses a file that is an output.
  void reads(const std::filesystem::path& path);

  // Refuses a file that is an input or another output, that has no folder, or that holds anything
  // but an earlier output of this kind (see own_files.hpp). `flag` stands for the output in
  // messages. Calling it again checks again.
  void writes(const std::string& flag, const std::filesystem::path& path);

  // Lets `write` fill a draft folder, and moves its files to `folder`, which is made if need be.
  // Nobody named these files, so if one would change a file that is there, none is written.
  void fill_folder(const std::string& flag, const std::filesystem::path& folder,
                   const std::function<void(const std::filesystem::path&)>& write);

 private:
  struct Output {
    std::string flag;
    std::filesystem::path path;
  };

  void claim(const std::string& flag, const std::filesystem::path& path);

  std::map<std::string, std::string> kinds_;
  std::vector<std::filesystem::path> inputs_;
  std::vector<Output> outputs_;
};

// The library holds Ctrl-C back on the thread that writes a draft. This keeps any other thread,
// such as a progress bar's, from ending the process meanwhile. Call it from the one that writes.
void take_interrupts_on_this_thread();

}  // namespace support
