#include <cmath>
#include <filesystem>

#include "support/data.hpp"
#include "support/records.hpp"

#ifdef GREYFIT_HAS_SNDFILE
#include "greyfit/io/wav.hpp"
#endif

namespace wav_test {

using namespace greyfit;
using namespace testing;

TEST_CASE("without its reader a WAV file says what to install") {
  CHECK_THROWS_WITH(read_record(source_path("tests/io/cases/fork.wav")), Says("libsndfile1-dev"));
}

#ifdef GREYFIT_HAS_SNDFILE

const ReadOptions with_sndfile{.wav_reader = read_wav};

TEST_CASE("a WAV file gives fractions of full scale at its own rate") {
  const Record record = read_record(source_path("tests/io/cases/fork.wav"), with_sndfile);
  const Experiment run = to_experiment(record);
  REQUIRE(run.samples() == 8000);
  CHECK(run.axis[4000] == 0.5);
  CHECK((run.outputs(0, 0) == 0x4E20 / 32768.0 && run.outputs(1, 0) == 0x4981 / 32768.0));
  CHECK(record.warnings.empty());
}

TEST_CASE("the channels of a sound file are kept apart in each format") {
  const int format = GENERATE(SF_FORMAT_WAV | SF_FORMAT_PCM_24, SF_FORMAT_WAVEX | SF_FORMAT_FLOAT,
                              SF_FORMAT_AIFF | SF_FORMAT_PCM_16, SF_FORMAT_RF64 | SF_FORMAT_PCM_32);
  Eigen::MatrixXd frames(2, 10'000);
  frames.row(0) = Eigen::ArrayXd::LinSpaced(10'000, 0, 100).sin() / 2;
  frames.row(1).setConstant(-0.25);
  const Scratch scratch;
  const auto path = scratch.path("sound");
  SF_INFO info{};
  info.samplerate = 1000;
  info.channels = 2;
  info.format = format;
  SNDFILE* file = sf_open(path.c_str(), SFM_WRITE, &info);
  REQUIRE(file != nullptr);
  sf_writef_double(file, frames.data(), frames.cols());
  sf_close(file);

  const Experiment run =
      to_experiment(read_record(path, with_sndfile), {.outputs = {1, "channel 2"}});
  CHECK((run.outputs - frames.transpose()).cwiseAbs().maxCoeff() < 1e-4);
  CHECK_THROWS_WITH(read_record(path, {.limits = {.values = 19'999}, .wav_reader = read_wav}),
                    Says("limit"));
  std::filesystem::resize_file(path, 5000);
  CHECK(warning_codes(read_record(path, with_sndfile)) == "cut_short");
  std::filesystem::resize_file(path, 20);
  CHECK_THROWS_AS(read_record(path, with_sndfile), FileError);
}

#endif

}  // namespace wav_test
