// Finding data and running peers that live in another process.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <sstream>

#include "support/comparison.hpp"

namespace bench {
namespace {

std::string quoted(const std::string& word) {
  std::string text = "'";
  for (const char letter : word) {
    text += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return text + "' ";
}

struct ScratchFolder {
  std::filesystem::path path =
      std::filesystem::temp_directory_path() / ("greyfit-bench-" + std::to_string(getpid()));

  ScratchFolder() { std::filesystem::create_directories(path); }
  ~ScratchFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

}  // namespace

void require_equal(const std::string& what, double ours, double peer, double tolerance) {
  if (!(std::abs(ours - peer) <= tolerance * std::abs(peer))) {
    std::ostringstream message;
    message.precision(12);
    message << what << " differs: " << ours << " here, " << peer << " from the peer";
    throw std::runtime_error(message.str());
  }
}

std::filesystem::path data_path(const std::string& relative) {
  std::filesystem::path path = std::filesystem::path(GREYFIT_DATA_DIR) / relative;
  if (!std::filesystem::exists(path)) {
    throw Skipped("no data: " + relative);
  }
  return path;
}

std::filesystem::path scratch_path(const std::string& name) {
  static const ScratchFolder folder;
  return folder.path / name;
}

std::vector<double> run_peer(const std::vector<std::string>& command) {
  std::string line;
  for (const std::string& word : command) {
    line += quoted(word);
  }
  FILE* pipe = popen(line.c_str(), "r");
  if (pipe == nullptr) {
    throw std::runtime_error("cannot start " + line);
  }
  std::string printed;
  for (int letter = std::fgetc(pipe); letter != EOF; letter = std::fgetc(pipe)) {
    printed += static_cast<char>(letter);
  }
  const int status = pclose(pipe);
  const int code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
  if (code == 77 || code == 127) {
    throw Skipped("the peer is not installed");
  }
  if (code != 0) {
    throw std::runtime_error("the peer failed: " + line);
  }
  std::vector<double> numbers;
  std::istringstream stream(printed);
  for (double number = 0; stream >> number;) {
    numbers.push_back(number);
  }
  return numbers;
}

std::vector<double> run_python_peer(const std::string& script,
                                    const std::vector<std::string>& arguments) {
  const char* python = std::getenv("GREYFIT_PYTHON");
  // A kernel forced on OpenBLAS would slow the peer, so that setting is dropped.
  std::vector<std::string> command{"env",
                                   "-uOPENBLAS_CORETYPE",
                                   "-uOPENBLAS_L2_SIZE",
                                   "OMP_NUM_THREADS=1",
                                   "OPENBLAS_NUM_THREADS=1",
                                   python != nullptr ? python : "python3",
                                   std::string(GREYFIT_PEER_DIR) + "/" + script};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return run_peer(command);
}

}  // namespace bench
