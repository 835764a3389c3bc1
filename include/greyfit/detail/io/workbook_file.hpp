/// @file
/// Finds the sheets of an Office Open XML workbook (ECMA-376). It is a zip archive of XML parts,
/// each of which lists the parts that it refers to in a part of relationships.
#pragma once

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <map>
#include <pugixml.hpp>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/io/sheet_text.hpp"
#include "greyfit/detail/io/zip_archive.hpp"
#include "greyfit/io/read.hpp"

namespace greyfit::detail::reading {

class WorkbookFile {
 public:
  WorkbookFile(const std::filesystem::path& path, ReadOptions options)
      : archive_(path, options.limits), options_(std::move(options)) {
    // The choice among records is made later, across the sheets.
    options_.record = 0;
    options_.columns.clear();
    options_.delimiter = '\t';
  }

  [[nodiscard]] std::vector<Record> read() && {
    const std::string main = related("", "Type")["officeDocument"];
    require<FileError>(main.ends_with(".xml") && !main.starts_with("word/"), archive_.name(),
                       " is a zip archive but no .xlsx workbook; unpack it, or save the table as "
                       ".xlsx or CSV");
    const Part book(archive_, main);
    read_tables(book.root(), related(main, "Type"));
    std::map<std::string, std::string> parts = related(main, "Id");
    const std::string wanted = std::exchange(options_.sheet, {});
    std::string names;
    bool found = false;
    for (const pugi::xml_node sheet : xml_child(book.root(), "sheets")) {
      const std::string name = clean(sheet.attribute("name").value());
      const pugi::xml_attribute id = sheet.find_attribute(
          [](pugi::xml_attribute one) { return local_name(one.name()) == "id"; });
      names += concat(names.empty() ? "'" : ", '", name, "'");
      if (wanted.empty() || fold(wanted) == fold(name)) {
        found = true;
        read_sheet(parts[id.value()], concat(archive_.name(), ", sheet '", name, "'"));
      }
    }
    require(found || wanted.empty(), archive_.name(), " has no sheet '", wanted, "'; it has ",
            names);
    require<FileError>(!records_.empty(), archive_.name(), " has no sheet with numbers",
                       wanted.empty() ? "" : " of that name");
    for (Record& record : records_) {
      record.warnings.insert(record.warnings.end(), warnings_.begin(), warnings_.end());
    }
    return std::move(records_);
  }

 private:
  class Part {
   public:
    Part(ZipArchive& archive, const std::string& member) : bytes_(archive.read(member)) {
      const pugi::xml_parse_result result = document_.load_buffer_inplace(
          bytes_.data(), bytes_.size(), pugi::parse_default | pugi::parse_ws_pcdata_single);
      require<FileError>(static_cast<bool>(result), archive.name(), " is damaged in ",
                         excerpt(member), ": ", result.description());
    }

    [[nodiscard]] pugi::xml_node root() const { return document_.document_element(); }

   private:
    std::string bytes_;
    pugi::xml_document document_;
  };

  /// The parts that one refers to, by their `Id` or by the last word of their `Type`.
  std::map<std::string, std::string> related(const std::string& member, const char* key) {
    const std::string folder = member.substr(0, member.rfind('/') + 1);
    const std::string list = concat(folder, "_rels/", member.substr(folder.size()), ".rels");
    std::map<std::string, std::string> parts;
    if (!archive_.has(list)) {
      return parts;
    }
    const Part relations(archive_, list);
    for (const pugi::xml_node relation : relations.root()) {
      const std::string target = relation.attribute("Target").value();
      const std::string name = relation.attribute(key).value();
      parts[name.substr(name.rfind('/') + 1)] =
          target.starts_with('/') ? target.substr(1) : folder + target;
    }
    return parts;
  }

  void read_tables(pugi::xml_node book, std::map<std::string, std::string> parts) {
    tables_.from_1904 = xml_child(book, "workbookPr").attribute("date1904").as_bool();
    if (archive_.has(parts["sharedStrings"])) {
      const Part strings(archive_, parts["sharedStrings"]);
      for (const pugi::xml_node string : strings.root()) {
        tables_.strings.push_back(rich_text(string));
      }
    }
    if (!archive_.has(parts["styles"])) {
      return;
    }
    const Part styles(archive_, parts["styles"]);
    std::map<int, CellFormat> own;
    for (const pugi::xml_node format : xml_child(styles.root(), "numFmts")) {
      own[format.attribute("numFmtId").as_int()] =
          CellFormat::from_code(format.attribute("formatCode").value());
    }
    for (const pugi::xml_node style : xml_child(styles.root(), "cellXfs")) {
      const int number = style.attribute("numFmtId").as_int();
      tables_.formats.push_back(own.contains(number) ? own[number] : CellFormat::built_in(number));
    }
  }

  void read_sheet(const std::string& member, const std::string& name) {
    const SheetText sheet(xml_child(Part(archive_, member).root(), "sheetData"), name, tables_,
                          archive_);
    const std::string text = sheet.text(options_.decimal_mark == ',');
    if (!sheet.uncomputed.empty()) {
      warnings_.push_back(
          {"missing_value", concat(name, ": formulas such as that in ", sheet.uncomputed,
                                   " were saved without their results, and are taken as missing; "
                                   "open the workbook and save it again")});
    }
    if (!sheet.has_numbers) {
      if (!text.empty()) {
        warnings_.push_back({"skipped_sheet", name + " has no numbers, and was passed over"});
      }
      return;
    }
    std::istringstream stream(text);
    try {
      std::ranges::move(read_records(stream, name, options_), std::back_inserter(records_));
    } catch (const FileError& error) {
      fail<FileError>(error.what(), " (ReadOptions::sheet reads one sheet alone)");
    }
  }

  ZipArchive archive_;
  ReadOptions options_;
  WorkbookTables tables_;
  std::vector<Record> records_;
  std::vector<Warning> warnings_;
};

}  // namespace greyfit::detail::reading
