#include "engine/io/pt2/pickle.h"

#include <array>
#include <cstring>
#include <optional>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include "reknit/error.h"

namespace reknit::engine::pt2 {
namespace {

/// A Python object. Objects refer to each other by their places in one array, so that neither depth
/// nor cycles do harm.
struct Pickled {
  enum class Kind : std::uint8_t { Other, Int, Text, Global, Tuple, Dict, Call, Storage };

  Kind kind = Kind::Other;
  std::int64_t number = 0;
  std::string_view text;            // A string, or the module and name of what is called.
  std::vector<std::size_t> items;   // Of a tuple, a call or a storage's id.
  std::vector<std::size_t> stored;  // Keys and values in turn.
};

/// The stack machine of pickle protocol 2, which `torch.save` writes.
class Unpickler {
 public:
  Unpickler(std::string_view pickle, const std::string& source)
      : pickle_(pickle), source_(&source) {}

  /// The objects, with a copy of the result last.
  std::vector<Pickled> run() {
    for (char opcode = take(1).front(); opcode != '.'; opcode = take(1).front()) step(opcode);
    objects_.push_back(objects_[pop()]);
    return std::move(objects_);
  }

 private:
  using enum Pickled::Kind;

  void step(char opcode) {
    switch (opcode) {
      case '\x80': take(1); break;
      case '(': marks_.push_back(stack_.size()); break;
      case 'N': push({}); break;
      case 'G': take(sizeof(double)), push({}); break;
      case '\x88': push({Int, 1}); break;
      case '\x89': push({Int, 0}); break;
      case 'K': push({Int, number<std::uint8_t>()}); break;
      case 'M': push({Int, number<std::uint16_t>()}); break;
      case 'J': push({Int, number<std::int32_t>()}); break;
      case '\x8a': push(long_integer(take(number<std::uint8_t>()))); break;
      case 'X': push({Text, 0, take(number<std::uint32_t>())}); break;
      case 'c': push({Global, 0, two_lines()}); break;
      case ')':
      case ']': push({Tuple}); break;
      case '}': push({Dict}); break;
      case '\x85':
      case '\x86':
      case '\x87': push({Tuple, 0, {}, pop(static_cast<std::size_t>(opcode - '\x84'))}); break;
      case 't': push({Tuple, 0, {}, pop_to_mark()}); break;
      case 'a': extend(&Pickled::items, pop(1)); break;
      case 'e': extend(&Pickled::items, pop_to_mark()); break;
      case 's': extend(&Pickled::stored, pop(2)); break;
      case 'u': extend(&Pickled::stored, pop_to_mark()); break;
      case 'b': pop(); break;  // An object's attributes.
      case 'q': remember(number<std::uint8_t>()); break;
      case 'r': remember(number<std::uint32_t>()); break;
      case 'h': recall(number<std::uint8_t>()); break;
      case 'j': recall(number<std::uint32_t>()); break;
      case 'Q': push({Storage, 0, {}, pop(1)}); break;
      case 'R':
      case '\x81': {
        std::vector<std::size_t> arguments = pop(1);
        push({Call, 0, objects_[pop()].text, std::move(arguments)});
        break;
      }
      default:
        fail(fmt::format("opcode {:#04x} is not supported", static_cast<std::uint8_t>(opcode)));
    }
  }

  std::string_view take(std::size_t count) {
    if (count > pickle_.size() - at_) fail("the pickle ends too early");
    return pickle_.substr(std::exchange(at_, at_ + count), count);
  }

  template <class T>
  T number() {
    T value = 0;
    const std::string_view bytes = take(sizeof(T));
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  static Pickled long_integer(std::string_view bytes) {
    if (bytes.size() > sizeof(std::int64_t)) return {};
    std::int64_t value = !bytes.empty() && static_cast<signed char>(bytes.back()) < 0 ? -1 : 0;
    std::memcpy(&value, bytes.data(), bytes.size());
    return {Int, value};
  }

  std::string_view two_lines() {
    const std::size_t start = at_;
    for (int lines = 0; lines < 2;) lines += take(1) == "\n" ? 1 : 0;
    return pickle_.substr(start, at_ - 1 - start);
  }

  void push(Pickled object) {
    constexpr std::size_t kMostObjects = std::size_t{1} << 22U;  // A tensor takes about 25.
    if (objects_.size() == kMostObjects) fail(fmt::format("the limit is {} objects", kMostObjects));
    stack_.push_back(objects_.size());
    objects_.push_back(std::move(object));
  }

  std::vector<std::size_t> pop(std::size_t count) {
    if (count > stack_.size()) fail("the pickle's stack is empty");
    std::vector<std::size_t> popped(stack_.end() - static_cast<std::ptrdiff_t>(count),
                                    stack_.end());
    stack_.resize(stack_.size() - count);
    return popped;
  }
  std::size_t pop() { return pop(1).front(); }
  std::size_t top() { return stack_.emplace_back(pop()); }

  std::vector<std::size_t> pop_to_mark() {
    if (marks_.empty() || marks_.back() > stack_.size()) fail("a mark is missing");
    const std::size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  void extend(std::vector<std::size_t> Pickled::* part, const std::vector<std::size_t>& more) {
    std::vector<std::size_t>& items = objects_[top()].*part;
    items.insert(items.end(), more.begin(), more.end());
  }

  void remember(std::uint32_t slot) { memo_[slot] = top(); }
  void recall(std::uint32_t slot) {
    const auto found = memo_.find(slot);
    if (found == memo_.end()) fail("it refers to an object that it has not defined");
    stack_.push_back(found->second);
  }

  [[noreturn]] void fail(std::string_view cause) const {
    throw Error(fmt::format("{}: byte {}: {}", *source_, at_, cause));
  }

  std::string_view pickle_;
  const std::string* source_;
  std::size_t at_ = 0;
  std::vector<Pickled> objects_;
  std::vector<std::size_t> stack_;
  std::vector<std::size_t> marks_;
  std::unordered_map<std::uint32_t, std::size_t> memo_;
};

constexpr auto kStorageTypes = std::to_array<std::pair<std::string_view, DType>>({
    {"torch\nByteStorage", DType::UInt8},
    {"torch\nCharStorage", DType::Int8},
    {"torch\nShortStorage", DType::Int16},
    {"torch\nIntStorage", DType::Int32},
    {"torch\nLongStorage", DType::Int64},
    {"torch\nHalfStorage", DType::Float16},
    {"torch\nFloatStorage", DType::Float32},
    {"torch\nDoubleStorage", DType::Float64},
    {"torch\nComplexFloatStorage", DType::Complex64},
    {"torch\nComplexDoubleStorage", DType::Complex128},
    {"torch\nBoolStorage", DType::Bool},
    {"torch\nBFloat16Storage", DType::BFloat16},
});

/// Recognises the calls that `torch.save` writes for a tensor.
class TensorRecognizer {
 public:
  TensorRecognizer(const std::vector<Pickled>& objects, const std::string& source,
                   std::string_view name)
      : objects_(&objects), source_(&source), name_(name) {}

  PickledTensor recognize(const Pickled& object) const {
    if (object.kind != Call || (object.text != "torch._utils\n_rebuild_parameter" &&
                                object.text != "torch._utils\n_rebuild_parameter_with_state")) {
      return plain_tensor(object);
    }
    const Pickled& arguments = item(object, 0, Tuple);
    PickledTensor tensor = plain_tensor(item(arguments, 0, Call));
    tensor.requires_grad = item(arguments, 1, Int).number != 0;
    return tensor;
  }

 private:
  using enum Pickled::Kind;

  PickledTensor plain_tensor(const Pickled& call) const {
    require(call.kind == Call);
    const Pickled& arguments = item(call, 0, Tuple);
    if (call.text != "torch._tensor\n_rebuild_from_type_v2") return rebuild(call.text, arguments);
    // A tensor with Python attributes, as `nn.Buffer` makes.
    require(item(arguments, 1, Global).text == "torch\nTensor");
    return rebuild(item(arguments, 0, Global).text, item(arguments, 2, Tuple));
  }

  PickledTensor rebuild(std::string_view function, const Pickled& arguments) const {
    const bool names_dtype = function == "torch._utils\n_rebuild_tensor_v3";
    require(names_dtype || function == "torch._utils\n_rebuild_tensor_v2");
    // One more argument would say that the tensor is lazily negated or conjugated.
    require(arguments.items.size() == (names_dtype ? 7 : 6));
    const Pickled& storage = item(item(arguments, 0, Storage), 0, Tuple);
    const std::optional<DType> dtype =
        names_dtype ? named_dtype(item(arguments, 6, Global)) : dtype_of(item(storage, 1, Global));
    const std::optional<Device> device = Device::of_any_backend(item(storage, 3, Text).text);
    if (!dtype || !device) unsupported();

    PickledTensor tensor = {.name = name_,
                            .storage = item(storage, 2, Text).text,
                            .dtype = *dtype,
                            .device = *device,
                            .requires_grad = item(arguments, 4, Int).number != 0,
                            .offset = item(arguments, 1, Int).number,
                            .sizes = naturals(item(arguments, 2, Tuple)),
                            .strides = naturals(item(arguments, 3, Tuple))};
    require(tensor.offset >= 0 && tensor.sizes.size() == tensor.strides.size());
    return tensor;
  }

  static std::optional<DType> named_dtype(const Pickled& global) {
    return dtype_named(global.text.substr(global.text.find('\n') + 1));
  }

  static std::optional<DType> dtype_of(const Pickled& storage_type) {
    for (const auto& [name, dtype] : kStorageTypes) {
      if (name == storage_type.text) return dtype;
    }
    return std::nullopt;
  }

  std::vector<std::int64_t> naturals(const Pickled& tuple) const {
    constexpr std::size_t kLongest = 64;
    require(tuple.items.size() <= kLongest);
    std::vector<std::int64_t> numbers;
    for (std::size_t i = 0; i < tuple.items.size(); ++i) {
      require(numbers.emplace_back(item(tuple, i, Int).number) >= 0);
    }
    return numbers;
  }

  const Pickled& item(const Pickled& parent, std::size_t position, Pickled::Kind kind) const {
    require(position < parent.items.size() && (*objects_)[parent.items[position]].kind == kind);
    return (*objects_)[parent.items[position]];
  }

  void require(bool condition) const {
    if (!condition) unsupported();
  }
  [[noreturn]] void unsupported() const {
    throw Error(fmt::format(
        "{}: `{}` is not a plain tensor, and reknit runs no pickled code; load the program and "
        "save it again with torch 2.9 or later",
        *source_, name_));
  }

  const std::vector<Pickled>* objects_;
  const std::string* source_;
  std::string_view name_;
};

}  // namespace

std::vector<PickledTensor> read_pickled_tensors(std::string_view pickle,
                                                const std::string& source) {
  const std::vector<Pickled> objects = Unpickler(pickle, source).run();
  const Pickled& dict = objects.back();
  const auto malformed = [&] { return Error(source + ": it is not a dict from names to tensors"); };
  const bool is_dict =
      dict.kind == Pickled::Kind::Dict ||
      (dict.kind == Pickled::Kind::Call && dict.text == "collections\nOrderedDict");
  if (!is_dict || dict.stored.size() % 2 != 0) throw malformed();

  std::vector<PickledTensor> tensors;
  for (std::size_t i = 0; i < dict.stored.size(); i += 2) {
    const Pickled& key = objects[dict.stored[i]];
    if (key.kind != Pickled::Kind::Text) throw malformed();
    tensors.push_back(
        TensorRecognizer(objects, source, key.text).recognize(objects[dict.stored[i + 1]]));
  }
  return tensors;
}

}  // namespace reknit::engine::pt2
