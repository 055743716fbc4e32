#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "engine/tools/lsp/analysis.h"

namespace reknit::engine::lsp {

/// The documents that are open, and the folders that others are sought in.
class Workspace {
 public:
  struct Entry {
    std::string uri;
    Document document;
    Json version;
    std::uint64_t revision = 0;          // Changes with its text, and with the files that it reads.
    std::unique_ptr<Analysis> analysis;  // Null until it is asked for.
    SoundRules sound_rules;
    bool is_published = false;
    /// The diagnostics of the work in the background, by its kind.
    std::map<int, Json> marks;
    std::optional<Json> lenses;
  };

  void add_folder(const std::string& uri) { folders_.push_back(path_of(uri)); }
  /// A relative path starts from the first folder.
  std::string resolve(const std::string& path) const;

  Entry& open(const std::string& uri, std::string_view language, std::string text);
  void set_text(Entry& entry, Text text);
  void close(const std::string& uri);
  /// A file has changed, in the client or on the disk.
  void invalidate(const std::string& path);

  /// Throws Failure if it is not open.
  Entry& at(const std::string& uri);
  Entry* find(const std::string& uri);
  std::map<std::string, Entry>& entries() { return entries_; }
  Analysis& analysis_of(Entry& entry) const;
  OpenTexts texts() const;

  /// As the client spells it. A shipped file is written to the user's cache, for the client to
  /// read.
  std::string uri_for(const Site& site) const;

  /// Visits each document that holds `word`: those that are open, those in the folders, and those
  /// `beside` a file.
  void search(std::string_view word, const std::string& beside,
              const std::function<void(Analysis&)>& visit);

 private:
  void reset(Entry& entry);

  std::vector<std::string> folders_;
  std::map<std::string, Entry> entries_;  // By path.
  std::uint64_t revisions_ = 0;
};

}  // namespace reknit::engine::lsp
