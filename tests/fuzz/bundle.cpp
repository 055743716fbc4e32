#include "tests/fuzz/bundle.h"

#include <algorithm>
#include <map>
#include <utility>

#include <fmt/format.h>

#include "engine/io/zip/reader.h"
#include "engine/io/zip/writer.h"
#include "engine/support/output_file.h"

namespace reknit::fuzz {
namespace {

constexpr std::string_view kEntryMark = "\n@@@ ";

using Entries = std::map<std::string_view, std::string>;

/// Removes the text up to the first `separator`, and that too, and returns the text.
std::string_view take_until(std::string_view& rest, std::string_view separator) {
  const std::string_view taken = rest.substr(0, rest.find(separator));
  rest.remove_prefix(std::min(rest.size(), taken.size() + separator.size()));
  return taken;
}

void append_entries(std::string_view zip, std::string_view prefix, std::string& bundle) {
  const engine::zip::Reader reader(zip, "seed");
  for (const engine::zip::Entry& entry : reader.entries()) {
    if (entry.name.find("_inputs") != std::string_view::npos) continue;  // Nothing parses them.
    std::string buffer;
    const std::string_view content = reader.read(entry, buffer);
    if (entry.name.ends_with(".pt") && !content.empty()) {
      append_entries(content, fmt::format("{}!", entry.name), bundle);
    } else {
      bundle += fmt::format("{}{}{}\n{}", kEntryMark, prefix, entry.name, content);
    }
  }
}

void write_entries(const Entries& entries, const std::filesystem::path& path) {
  engine::OutputFile file(path);
  engine::zip::Writer zip(file);
  for (const auto& [name, content] : entries) zip.add(name, content);
  zip.finish();
  file.commit();
}

}  // namespace

std::string bundle_of_zip(std::string_view zip) {
  std::string bundle;
  append_entries(zip, "", bundle);
  return bundle;
}

void write_bundle_as_zip(std::string_view bundle, const std::filesystem::path& path) {
  Entries outer;
  std::map<std::string_view, Entries> inner;
  take_until(bundle, kEntryMark);
  while (!bundle.empty()) {
    std::string_view content = take_until(bundle, kEntryMark);
    std::string_view name = take_until(content, "\n");
    const std::string_view outer_name = take_until(name, "!");
    (name.empty() ? outer[outer_name] : inner[outer_name][name]) = content;
  }
  for (const auto& [name, entries] : inner) {
    write_entries(entries, path);
    outer[name] = engine::MappedFile(path).text();
  }
  write_entries(outer, path);
}

}  // namespace reknit::fuzz
