// Options bound to variables. CLI11 does the parsing, out of sight so that it is compiled once.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

namespace support {

// The command line cannot be used.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Each reads the whole of a word, or throws UsageError. A double must be finite.
void parse_word(const std::string& word, std::string& target);
void parse_word(const std::string& word, double& target);
void parse_word(const std::string& word, int& target);
void parse_word(const std::string& word, long& target);
void parse_word(const std::string& word, long long& target);
void parse_word(const std::string& word, unsigned long& target);
void parse_word(const std::string& word, unsigned long long& target);

template <typename T>
concept Parsable = requires(const std::string& word, T& target) { parse_word(word, target); };

// A `usage` is what the help shows: "--rate HZ" takes a value, "--harmonic" takes none, and
// "FILE" is positional. A target keeps its value unless the option is given.
class CommandLine {
 public:
  CommandLine(const std::string& name, const std::string& description);
  CommandLine(const CommandLine&) = delete;
  CommandLine& operator=(const CommandLine&) = delete;
  ~CommandLine();

  void option(const std::string& usage, bool& target, const std::string& help);

  template <Parsable T>
  void option(const std::string& usage, T& target, const std::string& help) {
    action(usage, [&target](const std::string& word) { parse_word(word, target); }, help);
  }

  template <Parsable T>
  void option(const std::string& usage, std::optional<T>& target, const std::string& help) {
    action(usage, [&target](const std::string& word) { parse_word(word, target.emplace()); }, help);
  }

  // May be repeated; as a positional, it takes all the words that are left.
  void option(const std::string& usage, std::vector<std::string>& target, const std::string& help);

  // Words between commas. If `allowed` is not empty, each must be among them. Only numbers may
  // come twice.
  void list(const std::string& usage, std::vector<std::string>& target, const std::string& help,
            const std::vector<std::string>& allowed = {});

  // Numbers between commas.
  void list(const std::string& usage, std::vector<double>& target, const std::string& help);

  // One of `allowed`.
  void choice(const std::string& usage, std::string& target, const std::string& help,
              const std::vector<std::string>& allowed);

  // Calls `take` with the value. It may throw UsageError.
  void action(const std::string& usage, const std::function<void(const std::string&)>& take,
              const std::string& help);

  // The heading in the help for the options that follow.
  void group(const std::string& heading);

  // Text for the end of the help.
  void footer(const std::string& text);

  // Whether an option, such as "--rate", was on the command line.
  [[nodiscard]] bool given(const std::string& name) const;

  // False if it printed the help or the version instead. Throws UsageError.
  bool parse(int argc, const char* const* argv);

 protected:
  // Every value on the command line, with the name of the option or positional that took it.
  [[nodiscard]] const std::vector<std::pair<std::string, std::string>>& values() const;

 private:
  struct Parser;
  std::unique_ptr<Parser> parser_;
};

}  // namespace support
