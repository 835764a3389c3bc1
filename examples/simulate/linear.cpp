// simulate --linear
#include "greyfit/report/dynamics_report.hpp"
#include "greyfit/report/html.hpp"
#include "options.hpp"

namespace simulate {
namespace {

using greyfit::format_number;
using greyfit::Index;
using support::Json;

Json with_sd(const greyfit::Uncertain& number) {
  return {{"value", number.value}, {"sd", number.sd}};
}

Json rows_of(const Eigen::MatrixXd& matrix) {
  Json rows = Json::array();
  for (Index row = 0; row < matrix.rows(); ++row) {
    rows.push_back(list_of(matrix.row(row)));
  }
  return rows;
}

Json names_of(const Signals& signals) {
  Json names = Json::array();
  for (const auto& signal : signals) {
    names.push_back(signal.name);
  }
  return names;
}

Json linear_json(const Subject& subject, const greyfit::LinearForm& form,
                 const greyfit::StateSpace& system) {
  Json json{{"states", names_of(subject.states())},
            {"inputs", names_of(subject.text.input_signals())},
            {"outputs", names_of(subject.text.output_signals())},
            {"equilibrium", list_of(form.equilibrium)},
            {"equilibrium_inputs", list_of(form.inputs)},
            {"equilibrium_outputs", list_of(form.outputs)},
            {"interval", system.interval > 0 ? Json(system.interval) : Json()},
            {"A", rows_of(system.a)},
            {"B", rows_of(system.b)},
            {"C", rows_of(system.c)},
            {"D", rows_of(system.d)},
            {"delays", list_of(form.delays)}};
  for (const greyfit::UncertainPole& pole : form.poles) {
    json["poles"].push_back({{"re", with_sd(pole.real)},
                             {"im", with_sd(pole.imaginary)},
                             {"time_constant", with_sd(pole.time_constant)},
                             {"frequency_hz", with_sd(pole.frequency_hz)},
                             {"damping_ratio", with_sd(pole.damping_ratio)}});
  }
  for (const auto& of_output : form.responses) {
    json["gain"].push_back(Json::array());
    for (const greyfit::LinearResponse& response : of_output) {
      json["gain"].back().push_back(with_sd(response.gain));
    }
  }
  return json;
}

greyfit::Table matrix_table(const std::string& name, const Eigen::MatrixXd& matrix,
                            const Signals& rows, const Signals& columns) {
  greyfit::Table table{.header = {name}};
  for (const auto& column : columns) {
    table.header.push_back(column.name);
  }
  for (Index row = 0; row < matrix.rows(); ++row) {
    table.rows.push_back({rows[row].name});
    for (const double entry : matrix.row(row)) {
      table.rows.back().push_back(format_number(entry, 6));
    }
  }
  return table;
}

std::vector<greyfit::Table> linear_tables(const Subject& subject, const greyfit::LinearForm& form,
                                          const greyfit::StateSpace& system) {
  const Signals states = subject.states();
  const Signals inputs = subject.text.input_signals();
  const Signals outputs = subject.text.output_signals();
  greyfit::Table rest{.header = {"equilibrium", "", "value"}};
  const auto list = [&](const char* kind, const Signals& signals, const Eigen::VectorXd& values) {
    for (Index k = 0; k < values.size(); ++k) {
      rest.rows.push_back({kind, greyfit::with_unit(signals[k].name, signals[k].unit),
                           format_number(values[k], 6)});
    }
  };
  list("input", inputs, form.inputs);
  list("state", states, form.equilibrium);
  list("output", outputs, form.outputs);
  if (inputs.empty()) {
    return {rest, pole_table(form), matrix_table("A", system.a, states, states),
            matrix_table("C", system.c, outputs, states)};
  }
  greyfit::Table gains{.header = {"from", "to", "gain", "delay [s]"}};
  for (Index k = 0; k < system.d.size(); ++k) {
    const Index output = k / system.d.cols();
    const Index input = k % system.d.cols();
    const greyfit::Uncertain& gain = form.responses[output][input].gain;
    gains.rows.push_back({inputs[input].name, outputs[output].name,
                          greyfit::format_with_sd(gain.value, gain.sd),
                          format_number(form.delays[input])});
  }
  return {rest,
          pole_table(form),
          gains,
          matrix_table("A", system.a, states, states),
          matrix_table("B", system.b, states, inputs),
          matrix_table("C", system.c, outputs, states),
          matrix_table("D", system.d, outputs, inputs)};
}

}  // namespace

void run_linear(support::Program& program, const Options& options) {
  Subject subject = load_subject(program, options);
  const greyfit::LinearForm form = linear_form(subject.model, subject.operating_point(options));
  const greyfit::StateSpace system =
      options.interval ? discretised(form.system, *options.interval) : form.system;
  const std::string meaning =
      support::concat(options.interval ? "x(t + " + format_number(system.interval) + " s)" : "x'",
                      " = A x + B u and y = C x + D u, in the changes from the equilibrium");
  if (!form.delays.isZero(0)) {
    subject.warnings.push_back({"delay", "the matrices leave out the delays of the inputs"});
  }
  const std::vector<greyfit::Table> tables = linear_tables(subject, form, system);
  program.out() << meaning << '\n';
  for (const greyfit::Table& table : tables) {
    program.out() << '\n' << table;
  }
  finish(program, subject, form.warnings, linear_json(subject, form, system));
  if (program.wants_report()) {
    greyfit::Report report = begin_report("Linear form", subject);
    for (Index output = 0; output < system.d.rows(); ++output) {
      for (Index input = 0; input < system.d.cols(); ++input) {
        report.add(bode_plot(form, output, input,
                             subject.text.input_signals()[input].name + " to " +
                                 subject.text.output_signals()[output].name));
      }
    }
    report.text(meaning);
    for (const greyfit::Table& table : tables) {
      report.add(table);
    }
    program.write(report);
  }
}

}  // namespace simulate
