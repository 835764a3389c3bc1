// Reads a drawing back with Boost's XML parser, which throws if it is not well formed.
#pragma once

#include <algorithm>
#include <boost/property_tree/ptree.hpp>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>
#include <string>
#include <vector>

namespace testing {

struct Drawing {
  struct Point {
    double x = 0;
    double y = 0;
  };

  std::vector<std::string> elements;
  std::vector<std::string> texts;
  std::vector<std::vector<Point>> paths;  // Those within the axes, in pixels from their top left.

  explicit Drawing(const std::string& svg) {
    std::istringstream stream(svg);
    boost::property_tree::ptree tree;
    boost::property_tree::read_xml(stream, tree);
    visit(tree, 0);
  }

  [[nodiscard]] bool says(const std::string& text) const {
    return std::ranges::count(texts, text) > 0;
  }

 private:
  void visit(const boost::property_tree::ptree& tree, int depth) {
    for (const auto& [name, child] : tree) {
      elements.push_back(name);
      if (name == "text") {
        texts.push_back(child.data());
      } else if (name == "path" && depth == 2) {
        read_path(child.get<std::string>("<xmlattr>.d"));
      }
      visit(child, depth + (name == "svg" ? 1 : 0));
    }
  }

  void read_path(std::string data) {
    for (std::size_t i = 0; i < data.size(); ++i) {
      if (data[i] == 'h') {
        data.replace(i, 2, "  ");
      } else if (data[i] == 'M' || data[i] == 'L' || data[i] == ',') {
        data[i] = ' ';
      }
    }
    std::istringstream numbers(data);
    paths.emplace_back();
    for (Point point; numbers >> point.x >> point.y;) {
      paths.back().push_back(point);
    }
  }
};

}  // namespace testing
