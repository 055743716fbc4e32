#include "engine/cli/report.h"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "engine/support/json_writer.h"

namespace reknit::cli {
namespace {

using Counts = std::vector<std::pair<std::string, std::size_t>>;

Counts most_first(const std::map<std::string, std::size_t>& counts) {
  Counts sorted(counts.begin(), counts.end());
  std::ranges::stable_sort(sorted, std::greater(), &Counts::value_type::second);
  return sorted;
}

void write_counts(const std::map<std::string, std::size_t>& counts, engine::JsonWriter& json) {
  json.begin_object();
  for (const auto& [name, count] : counts)
    json.escaped_key(name).integer(static_cast<std::int64_t>(count));
  json.end_object();
}

void write_profile(const Report::Profile& row, engine::JsonWriter& json) {
  json.begin("name").text(row.name).key("set").text(row.set);
  json.key("attempts").integer(static_cast<std::int64_t>(row.attempts));
  json.key("matches").integer(static_cast<std::int64_t>(row.matches));
  write_counts(row.declines, json.key("declines"));
  json.key("firings").integer(static_cast<std::int64_t>(row.firings));
  json.key("seconds").number(row.seconds).end_object();
}

std::string byte_count(std::int64_t bytes) {
  if (bytes < 1024) return fmt::format("{} bytes", bytes);
  double amount = static_cast<double>(bytes) / 1024;
  std::string_view prefixes = "KMGTPE";
  while (amount >= 1024) {
    amount /= 1024;
    prefixes.remove_prefix(1);
  }
  return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

}  // namespace

std::string to_json(const Report& report, const Seconds& seconds) {
  engine::JsonWriter json;
  const auto count = [&](std::size_t n) { json.integer(static_cast<std::int64_t>(n)); };
  const auto sentences = [&](std::string_view key, const std::vector<std::string>& texts) {
    json.key(key).begin_list();
    for (const std::string& text : texts) json.text(text);
    json.end_list();
  };
  json.begin("nodes").begin("before");
  count(report.nodes_before);
  json.key("after");
  count(report.nodes_after);
  write_counts(report.fired, json.end_object().key("fired"));
  json.key("copied_bytes_saved").integer(report.copied_bytes_saved);
  sentences("notes", report.notes);
  sentences("warnings", report.warnings);
  json.key("declined").begin_list();
  for (const auto& [rule, set, node, reason] : report.declined) {
    json.begin("rule")
        .text(rule)
        .key("set")
        .text(set)
        .key("node")
        .text(node)
        .key("reason")
        .text(reason)
        .end_object();
  }
  json.end_list();
  json.key("seconds").begin("rules").number(seconds.rules).key("read").number(seconds.read);
  json.key("rewrite").number(seconds.rewrite).key("write").number(seconds.write).end_object();
  if (!report.profile.empty()) {
    json.key("profile").begin_list();
    for (const Report::Profile& row : report.profile) write_profile(row, json);
    json.end_list();
  }
  return json.end_object().take() + '\n';
}

std::string summary(const Report& report, const std::filesystem::path& output) {
  std::string text =
      fmt::format("{}: {} -> {} nodes", output.string(), report.nodes_before, report.nodes_after);
  if (const std::int64_t saved = report.copied_bytes_saved; saved != 0) {
    text += fmt::format(", {} {} copied in each call", byte_count(std::abs(saved)),
                        saved > 0 ? "less" : "more");
  }
  text += '\n';
  for (const auto& [name, count] : most_first(report.fired))
    text += fmt::format("{:>7}  {}\n", count, name);
  for (const std::string& note : report.notes) text += fmt::format("note: {}\n", note);
  return text;
}

std::vector<std::string> idle_rule_warnings(const Report& report) {
  std::vector<std::string> warnings;
  std::set<std::string> told;
  for (const auto& [rule, set, node, reason] : report.declined) {
    if (!report.fired.contains(rule) && told.insert(rule).second) {
      warnings.push_back(
          fmt::format("`{}` never fired; at `{}` it is declined: {}", rule, node, reason));
    }
  }
  return warnings;
}

std::string profile_table(const Report& report) {
  std::vector<Report::Profile> rows = report.profile;
  const std::size_t idle = std::erase_if(
      rows, [](const Report::Profile& row) { return row.attempts == 0 && !row.set.empty(); });
  std::ranges::stable_sort(rows, std::greater(), &Report::Profile::seconds);
  constexpr std::string_view kRow = "{:>9} {:>9} {:>9} {:>9} {:>9}  {}\n";
  std::string text =
      fmt::format(kRow, "ms", "attempts", "matches", "declines", "firings", "rule or pass");
  for (const Report::Profile& row : rows) {
    text += fmt::format(kRow, fmt::format("{:.3f}", 1000 * row.seconds), row.attempts, row.matches,
                        row.matches - row.firings, row.firings,
                        row.set.empty() ? row.name : row.set + '.' + row.name);
    for (const auto& [reason, count] : most_first(row.declines))
      text += fmt::format(kRow, "", "", "", count, "", "  " + reason);
  }
  if (idle != 0)
    text += fmt::format("{} {} never tried\n", idle, idle == 1 ? "rule was" : "rules were");
  return text;
}

}  // namespace reknit::cli
