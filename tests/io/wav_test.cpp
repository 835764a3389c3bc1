#include <cmath>
#include <filesystem>
#include <fstream>
#include <string>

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

std::filesystem::path write_sound(const Scratch& scratch, int format, const Eigen::VectorXd& wave) {
  SF_INFO info{};
  info.samplerate = 610;
  info.channels = 1;
  info.format = format;
  SNDFILE* file = sf_open(scratch.path("sound").c_str(), SFM_WRITE, &info);
  REQUIRE(file != nullptr);
  sf_writef_double(file, wave.data(), wave.size());
  sf_close(file);
  return scratch.path("sound");
}

TEST_CASE("an AIFF rate keeps its fraction") {
  const Scratch scratch;
  const auto path = write_sound(scratch, SF_FORMAT_AIFF | SF_FORMAT_PCM_16, Eigen::Vector2d(0, 0));
  // 610 is stored as 0x9880 / 2^6, so this makes it 610.25.
  std::fstream(path, std::ios::in | std::ios::out | std::ios::binary).seekp(31) << '\x90';
  CHECK(axis_of(read_record(path, with_sndfile))[1] == 1 / 610.25);
}

TEST_CASE("samples beyond a stale header are read but a further chunk is not") {
  const int format = GENERATE(SF_FORMAT_WAV | SF_FORMAT_PCM_16, SF_FORMAT_WAV | SF_FORMAT_FLOAT,
                              SF_FORMAT_AIFF | SF_FORMAT_PCM_24);
  const Scratch scratch;
  const Eigen::VectorXd wave = Eigen::ArrayXd::LinSpaced(100, 0, 30).sin() / 2;
  const auto path = write_sound(scratch, format, wave.head(20));
  const Scratch other;
  std::ifstream whole(write_sound(other, format, wave), std::ios::binary);
  whole.seekg(static_cast<std::streamoff>(std::filesystem::file_size(path)));
  std::ofstream(path, std::ios::app | std::ios::binary) << whole.rdbuf();
  const Record record = read_record(path, with_sndfile);
  REQUIRE(record.rows() == 100);
  CHECK((record.channels[0].values - wave).cwiseAbs().maxCoeff() < 1e-4);
  CHECK(warning_codes(record) == "stale_header");

  std::ofstream(write_sound(scratch, format, wave), std::ios::app | std::ios::binary)
      << "JUNK" << std::string(4, '\0');
  CHECK(read_record(path, with_sndfile).warnings.empty());
}

#endif

}  // namespace wav_test
