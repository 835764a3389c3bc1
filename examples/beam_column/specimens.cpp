// Measured specimens, from tables with a load column or from files of bare responses.
#include <algorithm>
#include <array>
#include <set>

#include "greyfit/core/units.hpp"
#include "greyfit/io/columns.hpp"
#include "greyfit/io/to_experiment.hpp"
#include "greyfit/io/to_frequency_response.hpp"
#include "greyfit/signal/frf.hpp"
#include "study.hpp"

namespace study {
namespace {

using greyfit::Record;

// The text or number in the first row of a column.
std::string first_label(const greyfit::Channel& channel) {
  const double value = channel.values[0];
  return channel.labels.empty() || std::isnan(value) ? concat(value)
                                                     : channel.labels[std::lround(value)];
}

// The paper's eq. 1: strain over voltage, by Welch's H1, as MATLAB's tfestimate has it.
greyfit::FrequencyResponse response_in_time(const Record& record) {
  greyfit::Experiment run =
      greyfit::to_experiment(record, {.outputs = {"strain"}, .inputs = {"voltage"}});
  const auto convert = [&](Eigen::MatrixXd& values, const char* name, const char* wanted) {
    const std::string& unit = greyfit::column(record, name).unit;
    values *= unit.empty() ? 1 : greyfit::conversion(unit, wanted, name).factor;
  };
  convert(run.inputs, "voltage", "V");
  convert(run.outputs, "strain", "1");
  greyfit::MeasuredFrf frf = greyfit::estimate_frf(run);
  frf.values[0] = greyfit::missing;  // Each segment's mean is taken out.
  return frf;
}

class SpecimenReader {
 public:
  explicit SpecimenReader(const Reading& reading)
      : loads_(reading.loads), band_hz_(reading.band_hz), columns_(reading.columns) {}

  // `prefix` keeps apart the names in several files.
  void add_file(const std::vector<Record>& records, const std::string& file,
                const std::string& prefix) {
    std::vector<const Record*> bare;
    for (const Record& record : records) {
      warnings_.insert(warnings_.end(), record.warnings.begin(), record.warnings.end());
      require(record.rows() > 0, record.name, " has no rows of data");
      if (greyfit::find_column(record, "load") != nullptr) {
        require(loads_.empty(), record.name, " has a load column, so leave --loads out");
        add_table(record, file, prefix);
      } else if (records.size() == 1 || record.channels.size() != 1 ||
                 record.channels[0].imaginary.size() > 0) {
        bare.push_back(&record);
      } else {
        note("skipped_record", record.name + " is not a complex response, and is left out");
      }
    }
    add_bare(bare, file);
  }

  std::vector<Specimen> finish(support::Program& program) {
    require(!specimens_.empty(), "the files hold no frequency response");
    if (dropped_ > 0) {
      note("missing_samples", concat(dropped_, " lines that are empty or exactly 0 are left out"));
    }
    program.warn(warnings_);
    return std::move(specimens_);
  }

 private:
  void note(const std::string& code, const std::string& message) {
    if (std::ranges::find(warnings_, code, &greyfit::Warning::code) == warnings_.end()) {
      warnings_.push_back({code, message});
    }
  }

  void add_table(const Record& table, const std::string& file, const std::string& prefix) {
    const bool has_systems = greyfit::find_column(table, "system") != nullptr;
    const bool has_names = greyfit::find_column(table, "specimen") != nullptr;
    const greyfit::Channel& load = greyfit::column(table, "load");
    require(load.labels.empty(), table.name, ": the loads must be numbers");
    require(load.unit.empty() || load.unit == "N" || load.unit == "kN", table.name,
            ": the loads must be in N or kN, not in ", load.unit);
    const auto parts = [](const Record& record, bool split, const char* key) {
      return split ? greyfit::split_by(record, key) : std::vector{record};
    };
    for (const Record& system : parts(table, has_systems, "system")) {
      for (const Record& rows : parts(system, has_names, "specimen")) {
        Specimen& specimen = specimens_.emplace_back();
        specimen.name = has_names ? prefix + first_label(greyfit::column(rows, "specimen")) : file;
        specimen.system =
            has_systems ? first_label(greyfit::column(rows, "system")) : specimen.name;
        for (const Record& curve : greyfit::split_by(rows, "load")) {
          const double newtons = load.unit == "kN" ? 1e3 : 1;
          specimen.curves.push_back(
              {newtons * greyfit::column(curve, "load").values[0], response_in(curve)});
        }
      }
    }
  }

  // One response for each of --loads makes a specimen.
  void add_bare(const std::vector<const Record*>& records, const std::string& file) {
    for (std::size_t i = 0; i < records.size(); ++i) {
      require(!loads_.empty(), file, " has no column 'load'; add one, or give the axial load of ",
              "each of its ", records.size(), " responses with --loads");
      require(records.size() % loads_.size() == 0, file, " holds ", records.size(),
              " responses, which is not a multiple of the ", loads_.size(), " of --loads");
      if (i % loads_.size() == 0) {
        const std::string name =
            records.size() == loads_.size() ? file : concat(file, " ", i / loads_.size() + 1);
        specimens_.push_back({.name = name, .system = name});
      }
      specimens_.back().curves.push_back({loads_[i % loads_.size()], response_in(*records[i])});
    }
  }

  // The lines in the band, by rising frequency, in strain for each volt.
  greyfit::FrequencyResponse response_in(const Record& record) {
    const greyfit::FrequencyResponse all = record.runs_along_time()
                                               ? response_in_time(record)
                                               : greyfit::to_frequency_response(record, columns_);
    require(
        all.kind == greyfit::ResponseKind::other || all.kind == greyfit::ResponseKind::receptance,
        record.name, " holds ", to_string(all.kind), ", but this study needs strain for each ",
        "volt; for other sensors, use the program beam (docs/beam.md)");
    if (all.kind == greyfit::ResponseKind::receptance) {
      note("unit",
           record.name + " is labelled as a receptance, but is taken as strain for each volt");
    }
    const bool micro = std::ranges::any_of(
        std::array{"u", "\xC2\xB5", "\xCE\xBC", "micro"},
        [&](const char* start) { return all.unit.starts_with(start) && all.unit.ends_with("/V"); });
    std::vector<Index> rows;
    for (Index row = 0; row < all.values.size(); ++row) {
      require(all.frequency_hz[row] >= 0 && !std::isinf(std::abs(all.values[row])), record.name,
              " has a negative frequency or an infinite value at ", all.frequency_hz[row], " Hz");
      if (band_hz_.contains(all.frequency_hz[row]) && std::abs(all.values[row]) > 0) {
        rows.push_back(row);
      } else if (band_hz_.contains(all.frequency_hz[row])) {
        ++dropped_;
      }
    }
    require(!rows.empty(), record.name, " has no usable line in the band");
    std::ranges::sort(rows, {}, [&](Index row) { return all.frequency_hz[row]; });
    greyfit::FrequencyResponse kept{.frequency_hz = Eigen::VectorXd(rows.size()),
                                    .values = Eigen::VectorXcd(rows.size()),
                                    .name = record.name};
    for (Index i = 0; i < std::ssize(rows); ++i) {
      kept.frequency_hz[i] = all.frequency_hz[rows[i]];
      kept.values[i] = all.values[rows[i]] * (micro ? 1e-6 : 1);
      require(i == 0 || kept.frequency_hz[i] > kept.frequency_hz[i - 1], record.name, " has ",
              kept.frequency_hz[i], " Hz twice; give each measurement its own 'specimen'");
    }
    return kept;
  }

  std::vector<double> loads_;
  greyfit::Interval band_hz_;
  greyfit::ResponseColumns columns_;
  std::vector<Specimen> specimens_;
  std::vector<greyfit::Warning> warnings_;
  Index dropped_ = 0;
};

}  // namespace

std::vector<Specimen> read_specimens(const std::vector<std::string>& files, const Reading& reading,
                                     support::Program& program) {
  SpecimenReader reader(reading);
  for (const std::string& file : files) {
    reader.add_file(program.read_records(file), file, files.size() > 1 ? file + " " : "");
  }
  return reader.finish(program);
}

greyfit::ComplexExperiment lines_of(const Grid& grid) {
  Specimen blank;
  for (const double load : grid.loads) {
    blank.curves.push_back(
        {load, {grid.frequency_hz, Eigen::VectorXcd::Zero(grid.frequency_hz.size())}});
  }
  return blank.lines();
}

// Up to six of the loads, with the least and the greatest, and 400 lines over the whole band.
Grid grid_of(const std::vector<Specimen>& specimens) {
  std::set<double> distinct;
  greyfit::Interval band{greyfit::infinity, 0};
  for (const Specimen& specimen : specimens) {
    for (const auto& [load, response] : specimen.curves) {
      distinct.insert(load);
      band = {std::min(band.lower, response.frequency_hz.minCoeff()),
              std::max(band.upper, response.frequency_hz.maxCoeff())};
    }
  }
  require(band.lower < band.upper, "the responses need more than one frequency");
  const std::vector<double> all(distinct.begin(), distinct.end());
  Grid grid{Eigen::VectorXd(std::min<Index>(std::ssize(all), 6)),
            Eigen::VectorXd::LinSpaced(400, band.lower, band.upper)};
  for (Index i = 0; i < grid.loads.size(); ++i) {
    grid.loads[i] = all[i * (std::ssize(all) - 1) / std::max<Index>(grid.loads.size() - 1, 1)];
  }
  return grid;
}

}  // namespace study
