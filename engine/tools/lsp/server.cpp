#include "engine/tools/lsp/server.h"

#include <cstdlib>
#include <map>
#include <mutex>

#include "engine/tools/lsp/background.h"
#include "engine/tools/lsp/features.h"
#include "engine/tools/lsp/navigation.h"
#include "engine/tools/lsp/worker.h"
#include "engine/tools/lsp/workspace.h"

namespace reknit::engine::lsp {

namespace {

using Entry = Workspace::Entry;
using Code = Failure::Code;

/// The kinds of diagnostics that the background adds.
enum Marks : std::uint8_t { kVerdicts, kMisses };

Json capabilities() {
  constexpr int kIncremental = 2;
  return {{"positionEncoding", "utf-16"},
          {"textDocumentSync",
           {{"openClose", true}, {"change", kIncremental}, {"save", Json::object()}}},
          {"completionProvider", {{"triggerCharacters", {".", "@"}}}},
          {"hoverProvider", true},
          {"signatureHelpProvider", {{"triggerCharacters", {"(", ","}}}},
          {"definitionProvider", true},
          {"referencesProvider", true},
          {"renameProvider", {{"prepareProvider", true}}},
          {"documentSymbolProvider", true},
          {"workspaceSymbolProvider", true},
          {"documentFormattingProvider", true},
          {"codeActionProvider", true},
          {"codeLensProvider", Json::object()},
          {"semanticTokensProvider", {{"legend", token_legend()}, {"full", true}}}};
}

/// Null if a step of the path is missing.
const Json& member(const Json& object, std::initializer_list<const char*> path) {
  static const Json kNull;
  const Json* found = &object;
  for (const char* key : path)
    found = found->is_object() && found->contains(key) ? &found->at(key) : &kNull;
  return *found;
}

class Server {
 public:
  Server(int input, int output) : connection_(input, output) {}

  int run() {
    while (const std::optional<std::string> text = connection_.receive()) {
      const std::scoped_lock lock(mutex_);
      const Json message = Json::parse(*text, nullptr, false);
      // While keystrokes keep coming, their diagnostics would be out of date at once.
      if (member(message, {"method"}) != "textDocument/didChange") publish_all();
      if (!handle(message)) break;
      if (!connection_.has_input()) publish_all();
    }
    const std::scoped_lock lock(mutex_);
    publish_all();
    return std::exchange(state_, State::ShutDown) == State::ShutDown ? 0 : 1;
  }

 private:
  enum class State : std::uint8_t { New, Running, ShutDown };
  using Handler = std::function<Json(const Json& params)>;

  /// False for `exit`.
  bool handle(const Json& message) {
    const Json& method = member(message, {"method"});
    const Json& id = member(message, {"id"});
    const bool has_id = id.is_number_integer() || id.is_string();
    if (method == "exit") return false;
    if (!method.is_string() && has_id && (message.contains("result") || message.contains("error")))
      return true;
    const bool is_notification = method.is_string() && id.is_null();
    const auto fail = [&](const Failure& failure) {
      is_notification ? log(failure.what()) : connection_.fail(has_id ? id : Json(), failure);
    };
    try {
      if (message.is_discarded()) throw Failure(Code::Parse, "the message is not JSON");
      if (!is_notification && !(method.is_string() && has_id))
        throw Failure(Code::InvalidRequest, "the message is no request");
      is_notification ? notice(method, member(message, {"params"}))
                      : respond(id, method, member(message, {"params"}));
    } catch (const Failure& failure) {
      fail(failure);
    } catch (const Json::exception& error) {
      fail({Code::InvalidParams, error.what()});
    } catch (const std::exception& error) {
      fail({Code::Internal, error.what()});
    }
    return true;
  }

  void log(const std::string& message) const {
    connection_.notify("window/logMessage", {{"type", 1}, {"message", message}});
  }

  void respond(const Json& id, const std::string& method, const Json& params) {
    if (state_ == State::ShutDown) throw Failure(Code::InvalidRequest, "the server is shut down");
    if (method == "initialize") return connection_.answer(id, initialize(params));
    if (state_ == State::New) throw Failure(Code::NotInitialized, "`initialize` comes first");
    if (method == "textDocument/codeLens") return ask_for_lenses(id, entry_of(params));
    const auto handler = requests_.find(method);
    if (handler == requests_.end())
      throw Failure(Code::MethodNotFound, "there is no method " + method);
    connection_.answer(id, handler->second(params));
  }

  void notice(const std::string& method, const Json& params) {
    if (state_ != State::Running) return;
    if (method == "textDocument/didOpen") {
      const Json& item = params.at("textDocument");
      Entry& entry = workspace_.open(item.at("uri"), item.value("languageId", ""), item.at("text"));
      entry.version = version_of(params);
      start_on_model(entry);
    } else if (method == "textDocument/didChange") {
      change(entry_of(params), params);
    } else if (method == "textDocument/didSave") {
      start_verifying(entry_of(params));
      start_on_model(entry_of(params));
    } else if (method == "textDocument/didClose") {
      const std::string uri = entry_of(params).uri;
      abandon_work(uri);
      workspace_.close(uri);
      connection_.notify("textDocument/publishDiagnostics",
                         {{"uri", uri}, {"diagnostics", Json::array()}});
    } else if (method == "workspace/didChangeWatchedFiles") {
      for (const Json& each : params.at("changes")) workspace_.invalidate(path_of(each.at("uri")));
    } else if (method == "workspace/didChangeConfiguration") {
      set_model(member(params, {"settings", "reknit", "model"}));
    } else if (method == "$/cancelRequest" && waiting_.erase(params.at("id")) != 0) {
      connection_.fail(params.at("id"), {Code::Cancelled, "the request is cancelled"});
    }
  }

  Json initialize(const Json& params) {
    if (std::exchange(state_, State::Running) != State::New)
      throw Failure(Code::InvalidRequest, "`initialize` comes once");
    const Json& client = member(params, {"capabilities"});
    const Json& formats = member(client, {"textDocument", "hover", "contentFormat"});
    takes_markdown_ =
        formats.is_array() && std::count(formats.begin(), formats.end(), "markdown") != 0;
    nests_symbols_ = member(client, {"textDocument", "documentSymbol",
                                     "hierarchicalDocumentSymbolSupport"}) == true;
    refreshes_lenses_ = member(client, {"workspace", "codeLens", "refreshSupport"}) == true;
    for (const Json& folder : member(params, {"workspaceFolders"})) {
      if (const Json& uri = member(folder, {"uri"}); uri.is_string()) workspace_.add_folder(uri);
    }
    if (const Json& root = member(params, {"rootUri"}); root.is_string())
      workspace_.add_folder(root);
    set_model(member(params, {"initializationOptions", "model"}));
    return {{"capabilities", capabilities()}, {"serverInfo", {{"name", "reknit"}}}};
  }

  Json shut_down() {
    for (const auto& [path, entry] : workspace_.entries()) abandon_work(entry.uri);
    state_ = State::ShutDown;
    return nullptr;
  }

  static Json version_of(const Json& params) {
    const Json& version = member(params, {"textDocument", "version"});
    return version.is_number_integer() ? version : Json();
  }
  Entry& entry_of(const Json& params) { return workspace_.at(params.at("textDocument").at("uri")); }
  Analysis& analysis_of(const Json& params) { return workspace_.analysis_of(entry_of(params)); }

  void change(Entry& entry, const Json& params) {
    Text text = *entry.document.text;
    for (const Json& edit : params.at("contentChanges")) {
      const auto& replacement = edit.at("text").get_ref<const std::string&>();
      text = member(edit, {"range"}).is_null() ? Text(replacement)
                                               : text.edited(edit.at("range"), replacement);
    }
    abandon_work(entry.uri);
    entry.version = version_of(params);
    workspace_.set_text(entry, std::move(text));
  }

  void publish(Entry& entry) {
    Json diagnostics = Json::array();
    try {
      for (const Finding& finding : workspace_.analysis_of(entry).findings())
        diagnostics.push_back(finding.diagnostic);
    } catch (const std::exception& error) {
      diagnostics.push_back(
          to_diagnostic({}, Diagnostic::Severity::Error, "invalid", error.what()));
    }
    for (const auto& [kind, marks] : entry.marks)
      diagnostics.insert(diagnostics.end(), marks.begin(), marks.end());
    Json params = {{"uri", entry.uri}, {"diagnostics", std::move(diagnostics)}};
    if (!entry.version.is_null()) params["version"] = entry.version;
    connection_.notify("textDocument/publishDiagnostics", std::move(params));
    entry.is_published = true;
  }

  void publish_all() {
    for (auto& [path, entry] : workspace_.entries()) {
      if (!entry.is_published && state_ == State::Running) publish(entry);
    }
  }

  Json quick_fixes(const Json& params) {
    const Range range = params.at("range");
    Json actions = Json::array();
    for (const Finding& finding : analysis_of(params).findings()) {
      if (finding.correction.empty() || !finding.range.touches(range)) continue;
      Json changes;
      changes[entry_of(params).uri].push_back(
          {{"range", finding.misspelled}, {"newText", finding.correction}});
      actions.push_back({{"title", "Change to `" + finding.correction + '`'},
                         {"kind", "quickfix"},
                         {"isPreferred", true},
                         {"diagnostics", Json::array({finding.diagnostic})},
                         {"edit", {{"changes", changes}}}});
    }
    return actions;
  }

  Json all_symbols(const std::string& query) {
    Json found = Json::array();
    workspace_.search(query, "", [&](const Analysis& analysis) {
      for (Json& symbol :
           symbols_of(analysis, workspace_.uri_for({analysis.document().path}), false)) {
        if (symbol.at("name").get_ref<const std::string&>().find(query) != std::string::npos)
          found.push_back(std::move(symbol));
      }
    });
    return found;
  }

  // The background.

  Snapshot snapshot_of(const Entry& entry) const {
    return {entry.document, workspace_.texts(), model_};
  }

  /// Calls `take` with the entry, unless that has changed since `revision`.
  void deliver(const std::string& uri, std::uint64_t revision,
               const std::function<void(Entry&)>& take) {
    const std::scoped_lock lock(mutex_);
    Entry* entry = workspace_.find(uri);
    if (state_ != State::Running || entry == nullptr) return;
    entry->revision == revision ? take(*entry) : stop_waiting(uri);
  }

  void start_verifying(Entry& entry) {
    if (entry.marks.erase(kVerdicts) != 0) entry.is_published = false;
    checker_.start(entry.uri, [this, snapshot = snapshot_of(entry), uri = entry.uri,
                               revision = entry.revision](const std::stop_token& stop) {
      const auto tell = [&](const Json& diagnostics) {
        deliver(uri, revision, [&](Entry& current) {
          current.marks[kVerdicts] = diagnostics;
          publish(current);
        });
      };
      try {
        verify(snapshot, stop, tell);
      } catch (const std::exception& error) {
        deliver(uri, revision, [&](Entry& /*current*/) { log(error.what()); });
      }
    });
  }

  bool has_lenses(const Entry& entry) const {
    return !model_.empty() && entry.document.language == Language::Rules;
  }

  void start_on_model(const Entry& entry) {
    if (!has_lenses(entry)) return;
    surveyor_.start(entry.uri, [this, snapshot = snapshot_of(entry), uri = entry.uri,
                                revision = entry.revision](const std::stop_token& stop) {
      Outcome outcome;
      try {
        outcome = try_on_model(snapshot);
      } catch (const std::exception& error) {
        outcome.diagnostics.push_back(
            to_diagnostic({}, Diagnostic::Severity::Warning, "model", error.what()));
      }
      if (!stop.stop_requested())
        deliver(uri, revision, [&](Entry& current) { show(current, outcome); });
    });
  }

  void show(Entry& entry, const Outcome& outcome) {
    entry.lenses = outcome.lenses;
    entry.marks[kMisses] = outcome.diagnostics;
    publish(entry);
    const std::size_t answered = std::erase_if(waiting_, [&](const auto& request) {
      return request.second == entry.uri &&
             (connection_.answer(request.first, outcome.lenses), true);
    });
    if (answered == 0 && refreshes_lenses_) connection_.request("workspace/codeLens/refresh");
  }

  void ask_for_lenses(const Json& id, const Entry& entry) {
    if (entry.lenses || !has_lenses(entry))
      return connection_.answer(id, entry.lenses.value_or(Json::array()));
    const bool is_under_way = std::ranges::any_of(
        waiting_, [&](const auto& request) { return request.second == entry.uri; });
    waiting_[id] = entry.uri;
    if (!is_under_way) start_on_model(entry);
  }

  void stop_waiting(const std::string& uri) {
    std::erase_if(waiting_, [&](const auto& request) {
      return request.second == uri &&
             (connection_.fail(request.first, {Code::ContentModified, "the document has changed"}),
              true);
    });
  }

  void abandon_work(const std::string& uri) {
    checker_.cancel(uri);
    surveyor_.cancel(uri);
    stop_waiting(uri);
  }

  void set_model(const Json& path) {
    if (!path.is_string()) return;
    model_ = workspace_.resolve(path_of(path));
    for (auto& [own, entry] : workspace_.entries()) {
      surveyor_.cancel(entry.uri);
      stop_waiting(entry.uri);
      entry.lenses.reset();
      if (entry.marks.erase(kMisses) != 0) entry.is_published = false;
      start_on_model(entry);
    }
  }

  Connection connection_;
  std::mutex mutex_;  // For all but the reading of the connection.
  State state_ = State::New;
  Workspace workspace_;
  std::string model_;
  bool takes_markdown_ = false;
  bool nests_symbols_ = false;
  bool refreshes_lenses_ = false;
  std::map<Json, std::string> waiting_;  // The requests for lenses, each with its document.

  const std::map<std::string, Handler> requests_ = {
      {"shutdown", [this](const Json& /*params*/) { return shut_down(); }},
      {"workspace/symbol", [this](const Json& p) { return all_symbols(p.at("query")); }},
      {"textDocument/codeAction", [this](const Json& p) { return quick_fixes(p); }},
      {"textDocument/completion",
       [this](const Json& p) { return completions_at(analysis_of(p), p.at("position")); }},
      {"textDocument/hover",
       [this](const Json& p) {
         return hover_at(analysis_of(p), p.at("position"), takes_markdown_);
       }},
      {"textDocument/signatureHelp",
       [this](const Json& p) { return signatures_at(analysis_of(p), p.at("position")); }},
      {"textDocument/definition",
       [this](const Json& p) {
         return definition_at(workspace_, analysis_of(p), p.at("position"));
       }},
      {"textDocument/references",
       [this](const Json& p) {
         return references_at(workspace_, analysis_of(p), p.at("position"),
                              member(p, {"context", "includeDeclaration"}) == true);
       }},
      {"textDocument/prepareRename",
       [this](const Json& p) { return prepare_rename_at(analysis_of(p), p.at("position")); }},
      {"textDocument/rename",
       [this](const Json& p) {
         return rename_at(workspace_, analysis_of(p), p.at("position"), p.at("newName"));
       }},
      {"textDocument/documentSymbol",
       [this](const Json& p) {
         return symbols_of(analysis_of(p), entry_of(p).uri, nests_symbols_);
       }},
      {"textDocument/semanticTokens/full",
       [this](const Json& p) { return semantic_tokens_of(analysis_of(p)); }},
      {"textDocument/formatting", [this](const Json& p) { return formatting_of(analysis_of(p)); }},
  };

  // Last, since their jobs use all the rest.
  Worker checker_;
  Worker surveyor_;
};

}  // namespace

void serve(int input, int output) {
  Server server(input, output);
  // A job may be in a kernel that takes minutes, and nobody waits for its result.
  std::_Exit(server.run());
}

}  // namespace reknit::engine::lsp
