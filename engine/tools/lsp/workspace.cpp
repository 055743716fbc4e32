#include "engine/tools/lsp/workspace.h"

#include <cstdlib>
#include <filesystem>
#include <set>

#include <fmt/format.h>

#include "engine/support/output_file.h"

namespace reknit::engine::lsp {

namespace {

namespace fs = std::filesystem;

std::optional<Language> language_named(std::string_view name) {
  if (name.ends_with("rules")) return Language::Rules;
  if (name.ends_with("graph")) return Language::Graph;
  return name.ends_with("cases") ? std::optional(Language::Cases) : std::nullopt;
}

std::optional<Language> language_of(const fs::path& path) {
  const std::string extension = path.extension();
  return extension.size() == std::string_view(".rules").size() ? language_named(extension)
                                                               : std::nullopt;
}

fs::path cache_folder() {
  // NOLINTBEGIN(concurrency-mt-unsafe): nothing sets a variable.
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache == '/')
    return cache;
  const char* home = std::getenv("HOME");
  // NOLINTEND(concurrency-mt-unsafe)
  return home != nullptr ? fs::path(home) / ".cache" : fs::temp_directory_path();
}

/// A folder may hold a whole environment, so the search of one is bounded, and skips what is
/// hidden.
void gather_files(const fs::path& folder, bool descends, std::set<std::string>& paths) {
  constexpr std::size_t kMostEntries = 100'000;
  std::error_code error;
  fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied,
                                         error);
  for (std::size_t count = 0;
       !error && entry != fs::recursive_directory_iterator() && count < kMostEntries;
       entry.increment(error), ++count) {
    if (!descends || entry->path().filename().string().starts_with('.'))
      entry.disable_recursion_pending();
    if (language_of(entry->path())) paths.insert(entry->path().lexically_normal());
  }
}

}  // namespace

std::string Workspace::resolve(const std::string& path) const {
  return path.empty() || folders_.empty() ? path : (fs::path(folders_.front()) / path).string();
}

Workspace::Entry& Workspace::open(const std::string& uri, std::string_view language,
                                  std::string text) {
  const std::string path = path_of(uri);
  Entry& entry = entries_[path] = {
      uri, {path, language_of(path).value_or(language_named(language).value_or(Language::Rules))}};
  set_text(entry, Text(std::move(text)));
  return entry;
}

void Workspace::set_text(Entry& entry, Text text) {
  entry.document.text = std::make_shared<Text>(std::move(text));
  reset(entry);
  invalidate(entry.document.path);
}

void Workspace::close(const std::string& uri) {
  entries_.erase(path_of(uri));
  invalidate(path_of(uri));
}

void Workspace::reset(Entry& entry) {
  entry.revision = ++revisions_;
  entry.analysis.reset();
  entry.is_published = false;
  entry.marks.clear();
  entry.lenses.reset();
}

void Workspace::invalidate(const std::string& path) {
  for (auto& [own, entry] : entries_) {
    if (entry.analysis && entry.analysis->depends_on(path)) reset(entry);
  }
}

Workspace::Entry* Workspace::find(const std::string& uri) {
  const auto found = entries_.find(path_of(uri));
  return found == entries_.end() ? nullptr : &found->second;
}

Workspace::Entry& Workspace::at(const std::string& uri) {
  Entry* entry = find(uri);
  if (entry == nullptr) throw Failure(Failure::Code::InvalidParams, uri + " is not open");
  return *entry;
}

Analysis& Workspace::analysis_of(Entry& entry) const {
  if (!entry.analysis)
    entry.analysis = std::make_unique<Analysis>(entry.document, texts(), &entry.sound_rules);
  return *entry.analysis;
}

OpenTexts Workspace::texts() const {
  OpenTexts all;
  for (const auto& [path, entry] : entries_) all[path] = entry.document.text;
  return all;
}

std::string Workspace::uri_for(const Site& site) const {
  if (site.shipped == nullptr) {
    const auto open = entries_.find(site.path);
    return open != entries_.end() ? open->second.uri : uri_of(site.path);
  }
  const std::string& text = site.shipped->text();
  const fs::path path = cache_folder() / "reknit" /
                        fmt::format("{:016x}", std::hash<std::string>()(text)) / site.path;
  if (!fs::exists(path)) {
    fs::create_directories(path.parent_path());
    OutputFile file(path);
    file.write(text);
    file.commit();
    fs::permissions(path, fs::perms::owner_write | fs::perms::group_write | fs::perms::others_write,
                    fs::perm_options::remove);
  }
  return uri_of(path);
}

void Workspace::search(std::string_view word, const std::string& beside,
                       const std::function<void(Analysis&)>& visit) {
  std::set<std::string> paths;
  for (const std::string& folder : folders_) gather_files(folder, true, paths);
  if (beside.starts_with('/')) gather_files(fs::path(beside).parent_path(), false, paths);
  for (auto& [path, entry] : entries_) {
    paths.erase(path);
    if (entry.document.text->bytes().find(word) != std::string::npos) visit(analysis_of(entry));
  }
  const OpenTexts open = texts();
  const FileReader read = reader_of({});
  for (const std::string& path : paths) {
    const Language language = language_of(path).value_or(Language::Graph);
    // A graph shares no name with another file, and may be huge.
    std::optional<std::string> text = language == Language::Graph ? std::nullopt : read(path);
    if (!text || text->find(word) == std::string::npos) continue;
    Analysis analysis({path, language, std::make_shared<Text>(std::move(*text))}, open);
    visit(analysis);
  }
}

}  // namespace reknit::engine::lsp
