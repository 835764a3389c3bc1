#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <random>
#include <sstream>
#include <string>
#include <thread>
#include <vector>

#include "greyfit/io/save_csv.hpp"
#include "greyfit/io/write_file.hpp"
#include "greyfit/report/html.hpp"
#include "support/data.hpp"
#include "support/program.hpp"

namespace guard_test {

namespace fs = std::filesystem;
using testing::Scratch;

std::string contents(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

// A program with inputs, outputs and lists.
struct Tool {
  support::Program program{"tool", ""};
  std::vector<std::string> logs;
  std::string rig;
  std::string predictions;
  std::string other;
  std::vector<std::string> words;
  std::vector<double> loads;

  Tool() {
    program.option("LOG...", logs, "");
    program.option("--rig FILE", rig, "");
    program.output("--predictions FILE.csv", predictions, "");
    for (const char* usage : {"--model OUT.txt", "--shapes OUT.unv", "--export FILE.csv"}) {
      program.output(usage, other, "");
    }
    program.list("--words WORD,...", words, "");
    program.list("--loads N,...", loads, "");
    program.add_read_flags();
    program.add_study_flags();
  }

  // What it printed to standard error if it failed, and otherwise "done".
  std::string run(
      const std::vector<std::string>& arguments, const std::function<void()>& body = [] {}) {
    std::vector<const char*> argv{"tool"};
    for (const std::string& argument : arguments) {
      argv.push_back(argument.c_str());
    }
    const std::ostringstream errors;
    std::streambuf* const usual = std::cerr.rdbuf(errors.rdbuf());
    const int status = program.run(static_cast<int>(argv.size()), argv.data(), body);
    std::cerr.rdbuf(usual);
    return status == 0 ? "done" : errors.str();
  }
};

TEST_CASE("no output may be an input by any name or link") {
  const Scratch scratch;
  const std::string log = scratch.write("log.json", "data");
  fs::create_symlink(log, scratch.path("soft.json"));
  fs::create_hard_link(log, scratch.path("hard.json"));
  fs::create_directory_symlink(scratch.path(""), scratch.path("here"));
  const std::string flag = GENERATE("--predictions", "--save", "--report");
  const std::string output =
      scratch.path(GENERATE("log.json", "./log.json", "soft.json", "hard.json", "here/log.json"));
  CHECK_THAT(Tool().run({log, flag, output}), Says(flag + ":") && Says("also an input"));
  CHECK_THAT(Tool().run({flag + "=" + output, "--rig=" + log}), Says("also an input"));
  Tool indirect;
  CHECK(indirect.run({flag, output}, [&] { static_cast<void>(indirect.program.read_text(log)); }) !=
        "done");
  CHECK(contents(log) == "data");
}

TEST_CASE("no two outputs may be one file even before it exists") {
  const Scratch scratch;
  fs::create_symlink("out", scratch.path("dangling"));
  fs::create_directory(scratch.path("folder"));
  const std::string out = scratch.path("out");
  for (const char* name : {"out", "dangling", "folder/../out"}) {
    CHECK_THAT(Tool().run({"--save", out, "--report", scratch.path(name)}), Says("writes it too"));
  }
  CHECK(Tool().run({"--save", out, "--report", scratch.path("other")}) == "done");
  CHECK(Tool().run({"--save", "/dev/null", "--report", "/dev/null"}) == "done");
}

TEST_CASE("the files of several estimates are guarded too") {
  const Scratch scratch;
  const auto save = [&](std::vector<std::string> arguments) {
    arguments.insert(arguments.end(), {"--save", scratch.path("fit.json")});
    Tool tool;
    return tool.run(arguments, [&] {
      for (const char* label : {"a", "b3", "b", "b"}) {
        tool.program.note(greyfit::Estimate{.status = greyfit::Status::converged}, label);
      }
    });
  };
  const std::string rig = scratch.write("fit-b.json", "rig");
  CHECK_THAT(save({"--rig", rig}), Says("fit-b.json: it is also an input"));
  CHECK_THAT(save({"--report", scratch.path("fit-a.json")}), Says("--report writes it too"));
  CHECK((contents(rig) == "rig" && !fs::exists(scratch.path("fit-a.json"))));
  CHECK_THAT(save({}), Says("fit-b.json: it exists"));
  CHECK(save({"--overwrite"}) == "done");
  CHECK(save({}) == "done");
  CHECK(std::distance(fs::directory_iterator(scratch.path("")), {}) == 4);
}

TEST_CASE("a folder is filled only if no file in it would change") {
  const Scratch scratch;
  const fs::path folder = scratch.path("new/demo");
  const auto fill = [&] {
    Tool tool;
    return tool.run({}, [&] {
      tool.program.fill_folder("--write-demo", folder, [](const fs::path& draft) {
        greyfit::write_file(draft / "log.csv", "log");
        greyfit::write_file(draft / "rig.json", "demo");
      });
    });
  };
  CHECK(fill() == "done");
  CHECK(fill() == "done");
  CHECK(contents(folder / "log.csv") == "log");
  fs::remove(folder / "log.csv");
  greyfit::write_file(folder / "rig.json", "mine");
  CHECK_THAT(fill(), Says("rig.json: it exists and holds something else"));
  CHECK(contents(folder / "rig.json") == "mine");
  CHECK(std::distance(fs::directory_iterator(folder), {}) == 1);
}

TEST_CASE("an output replaces only an earlier output of its own kind") {
  const Scratch scratch;
  const auto released = [](const std::string& name) {
    return contents(testing::source_path("tests/compatibility/saved/" + name));
  };
  const std::string specimens = "specimen,load [N],frequency [Hz],real,imag,system\n";
  const std::vector<std::pair<std::string, std::string>> files{
      {"--save", released("estimate.json")},
      {"--save", released("posterior.json")},
      {"--predictions", released("predictions.csv")},
      {"--report", greyfit::Report("title").html()},
      {"--model", "# Written by greyfit\nparameter k = 1\n"},
      {"--shapes", "    -1\n    55\nWritten by greyfit\n    -1\n"},
      {"--export", specimens + "1,0,5,0.30000000000000004,2,1\n"},
      {"", specimens + "1,0,5,0.3,2,1\n"},
      {"", released("beam_0.2.json")},
      {"", released("model_0.2.txt")},
      {"", "time [s],measured x,predicted x\n0.0,1.50,2\n"},
      {"", "time [s],x [m]\n0,1\n"},
      {"", "<!DOCTYPE html>\n<p>Notes</p>\n"},
      {"", "    -1\n    58\nNONE\n    -1\n"},
      {"", "no line end"}};
  for (const auto& [writer, text] : files) {
    const std::string path = scratch.write("file", text);
    for (const std::string flag : {"--save", "--report", "--predictions", "--model", "--shapes"}) {
      CAPTURE(flag, text);
      CHECK_THAT(Tool().run({flag, path}), Says(flag == writer ? "done" : "--overwrite"));
      CHECK(Tool().run({flag, path, "--overwrite"}) == "done");
    }
    CHECK((writer.empty() || Tool().run({writer, path}) == "done"));
    CHECK((text != specimens + "1,0,5,0.3,2,1\n" || Tool().run({"--export", path}) != "done"));
  }
  CHECK(Tool().run({"--save", scratch.write("empty", "")}) == "done");
}

TEST_CASE("any table of predictions is known again") {
  const Scratch scratch;
  std::mt19937_64 random(1);
  std::normal_distribution<double> normal;
  for (const greyfit::Index rows : {1, 10, 20'000}) {
    Eigen::MatrixXd table = Eigen::MatrixXd::NullaryExpr(
        rows, 3, [&] { return normal(random) * std::exp(20 * normal(random)); });
    table(0, 1) = greyfit::missing;
    greyfit::save_csv(scratch.path("out"), {"t", "measured a,b", "predicted a,b"}, table);
    CHECK(Tool().run({"--predictions", scratch.path("out")}) == "done");
  }
}

// Runs `work` in a process of its own, and says whether SIGINT ended it.
bool is_interrupted(const std::function<void()>& work, const std::function<void(pid_t)>& watch) {
  const pid_t child = fork();
  REQUIRE(child >= 0);  // A signal to -1 would go to every process.
  if (child == 0) {
    std::signal(SIGINT, SIG_DFL);
    work();
    _exit(0);
  }
  watch(child);
  int status = 0;
  waitpid(child, &status, 0);
  return WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
}

TEST_CASE("Ctrl-C leaves no draft") {
  const Scratch scratch;
  const auto drafts = [&] {
    return std::ranges::count_if(fs::directory_iterator(scratch.path("")), [](const auto& file) {
      return file.path().filename().string().starts_with(".greyfit");
    });
  };
  const auto write_on = [&] {
    std::thread(pause).detach();  // Like a progress bar's, it could take the signal.
    Tool().run({}, [&] {
      for (int turn = 0; turn < 1000; ++turn) {
        greyfit::write_file(scratch.path("out"), std::string(1'000'000, 'x'));
      }
    });
  };
  CHECK(is_interrupted(write_on, [&](pid_t child) {
    for (int look = 0; look < 1'000'000; look += 1) {
      if (drafts() > 0) {
        break;
      }
    }
    kill(child, SIGINT);
  }));
  const auto fill = [&] {
    Tool().program.fill_folder("--write-demo", scratch.path(""),
                               [](const fs::path&) { std::raise(SIGINT); });
  };
  CHECK(is_interrupted(fill, [](pid_t) {}));
  CHECK(drafts() == 0);
}

TEST_CASE("what a reader assumed reaches the JSON and each file") {
  const Scratch scratch;
  const std::string log = scratch.write("log.csv", "0.0,5\n0.1,3\n0.2,4\n");
  Tool tool;
  const std::ostringstream printed;
  std::streambuf* const usual = std::cout.rdbuf(printed.rdbuf());
  const std::string outcome =
      tool.run({"--json", "--save", scratch.path("a"), "--report", scratch.path("b")}, [&] {
        static_cast<void>(tool.program.read_record(log));
        static_cast<void>(tool.program.read_records(log));
        tool.program.note(greyfit::Estimate{.status = greyfit::Status::converged});
        tool.program.print(support::Json::object());
        tool.program.write(greyfit::Report("title"));
      });
  std::cout.rdbuf(usual);
  REQUIRE(outcome == "done");
  const support::Json warnings = support::Json::parse(printed.str()).at("warnings");
  CHECK((warnings.size() == 1 && warnings[0]["code"] == "assumed_time"));
  CHECK_THAT(contents(scratch.path("a")), Says("taken as time"));
  CHECK_THAT(contents(scratch.path("b")), Says("taken as time"));
}

TEST_CASE("numbers may repeat in a list but names may not") {
  Tool tool;
  REQUIRE(tool.run({"--loads", "337, 337,+1e-8", "--words", "1e-8,1e-8,0.5"}) == "done");
  CHECK(tool.loads == std::vector{337.0, 337.0, 1e-8});
  CHECK(tool.words.size() == 3);
  CHECK_THAT(Tool().run({"--words", "a,a"}), Says("given twice"));
  for (const char* bad : {"1,", "0x10", "inf", "1e999", "1e-999", "1e", "+-1"}) {
    CHECK_THAT(Tool().run({"--loads", bad}), Says("--loads:"));
  }
}

TEST_CASE("JSON input has limits") {
  const Scratch scratch;
  const auto read = [&](const std::string& text) {
    return Tool().program.read_json(scratch.write("in.json", text));
  };
  const std::string sound = R"({"b":[{"a":1},{"a":2}],"a":{"a":null}})";
  CHECK(read(sound).dump() == sound);
  CHECK(read(std::string(64, '[') + std::string(64, ']')).is_array());
  CHECK_THROWS_WITH(read(std::string(100'000, '[') + std::string(100'000, ']')), Says("64 levels"));
  CHECK_THROWS_WITH(read(std::string(2'000'000, ' ') + "1"), Says("1 MiB"));
  CHECK_THROWS_WITH(read(R"({"a": {"b": 1}, "a": 2})"), Says("'a' is given twice"));
  CHECK_THROWS_WITH(read("{\n\"a\": 1e999}"), Says("in.json is not valid JSON"));
  CHECK_THROWS_WITH(read("{\n\"a\" 1}"), Says("line 2"));
  std::string wide = "{\"\": 0";
  for (int key = 0; key < 1000; ++key) {
    wide += support::concat(",\"", key, "\": 0");
  }
  CHECK_THROWS_WITH(read(wide + "}"), Says("1000 keys"));
}

TEST_CASE("a program names its flags where the library names members") {
  const Scratch scratch;
  const std::string counted = scratch.write("a.csv", "time,x\n1,5\n2,3\n");
  Tool tool;
  CHECK_THAT(tool.program.read_record(counted).warnings.at(0).message,
             Says("--time-unit") && Says("--rate"));
  CHECK_THAT(
      tool.run({"--time", "1"}, [&] { static_cast<void>(tool.program.read_record(counted)); }),
      Says("--time-unit") && !Says("ReadOptions"));
}

TEST_CASE("a program's columns pick their record") {
  const std::string path = testing::source_path("tests/io/cases/late_channel.lvm");
  CHECK(Tool().program.read_record(path, {"3", ""}).axis->values[0] == 0.5);
}

}  // namespace guard_test
