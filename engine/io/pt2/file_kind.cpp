#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "engine/io/pt2/pt2.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExportIt =
    "load it into its model in PyTorch, then save that with "
    "torch.export.save(torch.export.export(model, args), path)";
constexpr std::string_view kExportTheSource =
    "save the PyTorch model that it was made from with torch.export.save";
constexpr std::string_view kUnpackIt = "unpack it first";

struct Magic {
  std::size_t offset;
  std::string_view bytes;
  std::string_view kind;
  std::string_view advice;
};

constexpr std::array kForeignKinds = std::to_array<Magic>({
    {0, "version https://git-lfs", "a Git LFS pointer", "fetch the file with `git lfs pull`"},
    {0, "/annex/objects/", "a git-annex pointer", "fetch the file with `git annex get`"},
    {0, "<!DOCTYPE html", "a web page", "download the file itself"},
    {0, "<!doctype html", "a web page", "download the file itself"},
    {0, "{\"graph_module\"", "the JSON of an archive", "pass the whole .pt2 file"},
    {0, "\x1f\x8b", "compressed with gzip", kUnpackIt},
    {0, "\x28\xb5\x2f\xfd", "compressed with zstd", kUnpackIt},
    {257, "ustar", "a tar archive", kUnpackIt},
    {0, "\x80\x02\x8a\x0a\x6c\xfc\x9c\x46", "a torch.save checkpoint", kExportIt},
    {6, "\0\0{"sv, "a safetensors file, which holds weights but no graph", kExportIt},
    {0, "GGUF", "a GGUF model", kExportTheSource},
    {0, "\x89HDF", "an HDF5 file", kExportTheSource},
    {4, "ET1", "an ExecuTorch program (.pte)", kExportTheSource},
    {4, "TFL3", "a TensorFlow Lite model", kExportTheSource},
    {0, "\x80\x02", "a Python pickle", kExportIt},
    {0, "\x80\x04", "a Python pickle", kExportIt},
    {0, "\x80\x05", "a Python pickle", kExportIt},
    // ONNX has no magic number, but starts with the protobuf tag of its version.
    {0, "\x08", "probably an ONNX model", kExportTheSource},
    {0, "\xff\xfe", "text in UTF-16", "save it as UTF-8"},
    {0, "\xfe\xff", "text in UTF-16", "save it as UTF-8"},
});

}  // namespace

Format require_known_kind(const std::filesystem::path& path, std::string_view head) {
  constexpr std::size_t kEnough = 512;
  head = head.substr(0, kEnough);
  if (head.empty()) throw Error(fmt::format("{}: the file is empty", path.string()));
  if (head.starts_with("PK\3\4") || head.starts_with("PK\5\6")) return Format::Archive;

  const bool is_text = head.find('\0') == std::string_view::npos;
  for (const Magic& magic : kForeignKinds) {
    // Letters in the middle of a text mean nothing.
    if (magic.offset > 0 && is_text) continue;
    if (head.substr(std::min(magic.offset, head.size())).starts_with(magic.bytes)) {
      throw Error(fmt::format("{}: this is {}, not an exported program; {}", path.string(),
                              magic.kind, magic.advice));
    }
  }
  if (is_text) return Format::Text;
  throw Error(
      fmt::format("{}: this is neither an archive of torch.export.save nor text", path.string()));
}

}  // namespace reknit::engine
