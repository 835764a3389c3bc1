// Keeps a program from writing over what it reads, or two results into one file.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace support {

// Files are compared by what they are, so another spelling, a link or a hard link hides nothing.
// A device or a pipe holds no data to lose, and may be shared. Each refusal is a UsageError.
class FileGuard {
 public:
  // Refuses a file that is an output.
  void reads(const std::filesystem::path& path);

  // Refuses a file that is an input or another output, or that has no folder. `flag` stands for
  // the output in messages. Calling it again checks again.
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

  std::vector<std::filesystem::path> inputs_;
  std::vector<Output> outputs_;
};

// Throws the UsageError for an output that cannot be written, if `refused`.
void refuse_output(bool refused, const std::string& flag, const std::filesystem::path& path,
                   const std::string& reason);

}  // namespace support
