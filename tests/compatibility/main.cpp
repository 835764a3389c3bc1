// Runs every program, and fails if any check does.
#include <exception>

#include "expect.hpp"

int main(int count, char** arguments) {
  using namespace ::compatibility;
  if (count != 3) {
    std::cerr << "usage: compatibility SAVED_FOLDER FOLDER_TO_WRITE_IN\n";
    return 2;
  }
  saved_folder = arguments[1];
  written_folder = arguments[2];
  std::filesystem::create_directories(written_folder);
  for (const auto& [topic, program] : programs) {
    try {
      program();
    } catch (const std::exception& error) {
      ++failures;
      std::cerr << topic << ": " << error.what() << '\n';
    }
  }
  std::cout << programs.size() << " programs, " << failures << " failures\n";
  return failures == 0 && !programs.empty() ? 0 : 1;
}
