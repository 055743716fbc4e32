#pragma once

#include <array>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "engine/graph/program.h"
#include "engine/io/pt2/text_map.h"
#include "engine/io/zip/reader.h"
#include "engine/support/mapped_file.h"

// What the reader leaves for the writer. Text is JSON as the archive spelled it, unless it is a
// name. A `rest` holds the members of an object that reknit does not know, without the braces.

namespace reknit::engine::pt2 {

/// An open file, with the zip archives in it. Blobs keep it open.
struct Source {
  explicit Source(std::unique_ptr<const MappedFile> opened) : file(std::move(opened)) {}

  /// An entry's content, which lives as long as the source.
  std::string_view read(const zip::Reader& zip, const zip::Entry& entry,
                        zip::Content content = zip::Content::Structure) {
    return zip.read(entry, inflated.emplace_back(), content);
  }

  std::unique_ptr<const MappedFile> file;
  std::deque<zip::Reader> zips;  // The file itself, then the pickles of an old layout.
  std::deque<std::string> inflated;
};

/// A payload that is still in its archive.
class EntryBlob final : public Blob {
 public:
  EntryBlob(std::shared_ptr<const Source> source, const zip::Reader& zip, const zip::Entry& entry)
      : source_(std::move(source)), zip_(&zip), entry_(&entry) {}

  std::size_t size() const override { return entry_->size; }
  std::span<const std::byte> bytes() const override;

  const zip::Entry& entry() const { return *entry_; }
  const MappedFile& file() const { return *source_->file; }

 private:
  std::shared_ptr<const Source> source_;
  const zip::Reader* zip_;
  const zip::Entry* entry_;
  mutable std::mutex mutex_;
  mutable std::string inflated_;
  mutable std::string_view content_;
};

/// What every archive holds under its root.
constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kFixedEntries = {
    {{"archive_format", "pt2"}, {"archive_version", "0"}, {".data/version", "6\n"}}};

/// The entries of the flat layout, which torch 2.7 and `executorch.exir.save` write.
constexpr std::string_view kFlatModel = "serialized_exported_program.json";
constexpr std::string_view kFlatSamples = "serialized_example_inputs.pt";
constexpr std::array<std::string_view, 2> kFlatPickles = {"serialized_state_dict.pt",
                                                          "serialized_constants.pt"};

/// One of the two places for payloads, each with its own config.
struct Folder {
  std::string_view name;
  std::string_view payload_prefix;

  std::string path(std::string_view file) const;
  std::string config_suffix() const;
  std::string config_path(std::string_view model) const;
};

constexpr std::array<Folder, 2> kFolders = {{{"weights", "weight_"}, {"constants", "tensor_"}}};

constexpr std::size_t folder_of(State::Kind kind) {
  return kind == State::Kind::Parameter || kind == State::Kind::Buffer ? 0 : 1;
}

/// An item of a folder's config.
struct ConfigItem {
  std::string_view payload;    // The name of its entry in the folder; empty in an old layout.
  std::string_view json;       // All of it.
  std::string_view rest;       // Its unknown members,
  std::string_view meta_rest;  // and those of its `tensor_meta`.
  std::shared_ptr<const Blob> blob;
  const Type* stored = nullptr;  // As in State, but among the archive's own types.
  bool is_state = false;         // If not, no input reads it as a tensor, and it passes through.
  Device graph_device;           // Of that input, as it was read.
};

struct Config {
  std::map<std::string_view, ConfigItem> items;  // By qualified name.
  std::string_view rest;
};

/// An item of the signature's `input_specs`.
struct InputSpec {
  std::string_view kind;
  std::string_view rest;  // For a token, an object or an unknown kind: all of it.

  bool is_user() const { return kind == "user_input" || kind == "constant_input"; }
};

/// A value's name, with the origin of its call. A replacement may take over both.
using ValueIdentity = std::pair<std::string, OriginId>;

inline ValueIdentity identity_of(const Graph& graph, ValueId value) {
  return {std::string(graph.name(value)), graph.origin(graph.producer(value))};
}

/// A value of the main graph that a submodule's signature names, as it was read.
struct NamedValue {
  ValueIdentity identity;
  std::vector<std::pair<OriginId, std::size_t>> uses;  // Calls, and which of their operands it is.
  std::optional<std::size_t> output;                   // Its position among the graph's.
};

/// An item of `module_call_graph`.
struct ModuleCall {
  struct Mention {
    std::string_view name;
    std::string_view json;  // Within the item's.
    bool is_made_inside = false;
  };

  std::string_view path;  // A module's second call is `path@1`.
  std::string_view json;
  bool is_preserved = false;      // Whether it is a submodule's and has a signature.
  std::vector<Mention> mentions;  // Of values in that signature, in the order of the text.
  std::set<ValueIdentity> crossings;

  std::string_view module() const { return path.substr(0, path.find('@')); }
};

constexpr std::string_view kModuleStackKey = "nn_module_stack";

/// What the file says of a node, a subgraph or an output that the engine only carries along.
struct Origin {
  std::string_view metadata;      // Inherited by the nodes that replace this one.
  std::string_view module_stack;  // The string in it under `kModuleStackKey`, if it has one.
  std::string_view name;          // These two belong to the original alone.
  std::string_view rest;  // Members that nothing reads, without the braces; an output's spec.
};

/// How a file of ExecuTorch's differs from one that `torch.export.save` makes of an ATen program.
struct ExecuTorchForm {
  bool has_exir_schema = false;  // It comes from `executorch.exir.save`, with its flat layout.
  bool names_calls = true;       // In that schema, a call may have no name apart from its results'.
  bool has_edge_ops = false;
  bool uses_dim_orders = true;  // Where ATen has memory formats.
};

struct Archive {
  std::shared_ptr<Source> source;  // Null for a program that came from no archive.
  Arena text;
  Types types;  // The program that was read may be gone before another that shares the archive.
  std::vector<std::string> notes;
  ExecuTorchForm executorch;

  std::string root = "archive/";
  std::string model = "model";
  const zip::Entry* sample_inputs = nullptr;
  /// Entries to pass through, by their names under the root.
  std::map<std::string, const zip::Entry*, std::less<>> others;
  std::array<Config, kFolders.size()> configs;

  std::string_view rest = R"("opset_version":{"aten":10},"schema_version":{"major":8,"minor":20})";
  std::string_view verifiers;  // They hold as long as `functional` does.
  bool functional = false;
  std::string_view guards;
  std::map<std::string_view, std::string_view> ranges;
  std::unordered_set<std::string> symbols;  // All that it mentions, with a range or without.
  std::string_view module_rest;
  std::string_view module_metadata = "{}";
  std::vector<ModuleCall> module_calls;
  std::unordered_map<std::string_view, NamedValue> named_values;

  std::string_view signature_rest;
  TextMap<InputSpec> input_specs;  // By the input's name.
  std::vector<std::string_view> user_inputs;
  std::size_t user_output_count = 0;
  std::size_t output_count = 0;
  std::size_t call_count = 0;

  IdVector<OriginId, Origin> origins;
  /// The origins of the main graph's calls that hold subgraphs. Those of all that is inside one run
  /// from the mapped origin up to its own.
  std::map<OriginId, OriginId> subgraph_holders;
  /// Symbolic scalars by their `srepr`, with example values that reknit could not compute.
  std::unordered_map<std::string, std::string_view> expressions;
  /// The rest of a tensor's description, which holds while the value keeps its type.
  std::unordered_map<ValueId, std::pair<const Type*, std::string_view>> tensor_rests;
  /// The rest of a call's argument, by the position of its parameter.
  std::map<std::pair<OriginId, std::size_t>, std::string_view> argument_rests;
};

struct ArchiveContainer final : Container {
  ArchiveContainer(std::shared_ptr<const Archive> read, bool keeps)
      : archive(std::move(read)), keeps_call_signature(keeps) {}

  std::shared_ptr<const Archive> archive;
  bool keeps_call_signature;
};

/// Null if the program came from no archive.
const ArchiveContainer* container_of(const Program& program);
/// Empty if there is none, or if the program came from no archive.
const Origin& origin_in(const Program& program, OriginId origin);
inline const Origin& origin_of(const Program& program, NodeId node) {
  return origin_in(program, program.graph.origin(node));
}

/// An argument that maps names to arguments is a list of this marker, then each name and argument.
inline Datum mapping_marker() { return Datum::opaque(R"({"as_string_to_argument":{}})"); }

}  // namespace reknit::engine::pt2
