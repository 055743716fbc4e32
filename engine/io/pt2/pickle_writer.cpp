#include "engine/io/pt2/pickle_writer.h"

#include <string>
#include <vector>

#include <fmt/format.h>

#include "engine/support/arena.h"
#include "engine/support/flat_hash.h"

namespace reknit::engine::pt2 {
namespace {

/// Writes pickle protocol 2, with no more than `torch.load(weights_only=True)` allows.
class Pickler {
 public:
  void add(const StoredTensor& tensor, std::size_t storage) {
    text(tensor.path);
    if (tensor.is_parameter) out_ += "ctorch._utils\n_rebuild_parameter\n(";
    out_ += "ctorch._utils\n_rebuild_tensor_v3\n((";
    text("storage");
    out_ += "ctorch.storage\nUntypedStorage\n";
    text(std::to_string(storage));
    text(name_of(tensor.type.device));
    integer(static_cast<std::int64_t>(tensor.blob->size()));
    out_ += "tQ";
    integer(tensor.type.offset.value());
    tuple(tensor.type.sizes);
    tuple(tensor.type.strides);
    gradient(tensor.type.requires_grad && !tensor.is_parameter);
    out_ += fmt::format("ctorch\n{}\ntR", name_of(tensor.type.dtype));
    if (tensor.is_parameter) {
      gradient(tensor.type.requires_grad);
      out_ += "tR";
    }
    out_ += 's';
  }

  std::string finish() const { return out_ + '.'; }

 private:
  template <class T>
  void bytes_of(T number) {
    out_.append(reinterpret_cast<const char*>(&number), sizeof(T));
  }
  void integer(std::int64_t number) {
    out_ += "\x8a\x08";
    bytes_of(number);
  }
  void text(std::string_view value) {
    out_ += 'X';
    bytes_of(static_cast<std::uint32_t>(value.size()));
    out_ += value;
  }
  void tuple(std::span<const Size> sizes) {
    out_ += '(';
    for (const Size size : sizes) integer(size.value());
    out_ += 't';
  }
  /// The flag, and no backward hooks.
  void gradient(bool is_required) {
    out_ += is_required ? '\x88' : '\x89';
    out_ += "ccollections\nOrderedDict\n)R";
  }

  std::string out_ = "\x80\x02}";
};

/// Gathers an archive that is to be an entry of another, whose size and CRC must come first.
class PieceSink final : public Sink {
 public:
  std::string name() const override { return "a pickle"; }
  void write(std::string_view bytes) override {
    pieces_.push_back(bytes.data() == lent_.data() ? bytes : memory_.copy(bytes));
  }

  /// These bytes outlive the sink, and so are not copied if they come next.
  std::string_view lend(std::span<const std::byte> bytes) {
    return lent_ = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
  std::span<const std::string_view> pieces() const { return pieces_; }

 private:
  std::vector<std::string_view> pieces_;
  std::string_view lent_;
  Arena memory_;
};

}  // namespace

void write_pickled_tensors(zip::Writer& zip, std::string_view name,
                           std::span<const StoredTensor> tensors) {
  Pickler pickler;
  std::vector<const Blob*> storages;
  FlatMap<const Blob*, std::size_t> keys;
  for (const StoredTensor& tensor : tensors) {
    const auto [key, is_new] = keys.try_emplace(tensor.blob, storages.size());
    if (is_new) storages.push_back(tensor.blob);
    pickler.add(tensor, key->second);
  }

  PieceSink sink;
  zip::Writer inner(sink);
  inner.add("archive/data.pkl", pickler.finish());
  inner.add("archive/byteorder", "little");
  // Each blob is read, and so checked: the loader looks only at the outer CRC, which is new.
  for (std::size_t key = 0; key < storages.size(); ++key)
    inner.add(fmt::format("archive/data/{}", key), sink.lend(storages[key]->bytes()));
  inner.add("archive/version", "3\n");
  inner.finish();
  zip.add(name, sink.pieces());
}

}  // namespace reknit::engine::pt2
