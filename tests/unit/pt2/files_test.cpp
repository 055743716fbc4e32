
#include <algorithm>
#include <array>
#include <csignal>

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/unit/pt2/fixtures.h"

namespace reknit::engine::testing {
namespace {

std::ptrdiff_t files_in(const Scratch& scratch) {
  return std::distance(fs::directory_iterator(scratch.path()), fs::directory_iterator());
}

TEST_CASE("an output replaces its target only on commit") {
  const Scratch scratch;
  const fs::path target = scratch / "out";
  write_file(target, "old");
  const std::string big(1 << 20, 'x');

  SUBCASE("abandoned") { OutputFile(target).write(big); }
  SUBCASE("killed") {
    const pid_t child = ::fork();
    if (child == 0) {
      OutputFile file(target);
      file.write(big);
      static_cast<void>(std::raise(SIGKILL));
    }
    int status = 0;
    ::waitpid(child, &status, 0);
    CHECK(WIFSIGNALED(status));
  }
  SUBCASE("out of room") {
    rlimit limit = {};
    ::getrlimit(RLIMIT_FSIZE, &limit);
    const rlimit small = {4096, limit.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &small);
    const std::string message = error_of([&] { write_file(target, big); });
    ::setrlimit(RLIMIT_FSIZE, &limit);
    static_cast<void>(std::signal(SIGXFSZ, handler));
    CHECK(message == target.string() + ": cannot write: File too large");
    CHECK(files_in(scratch) == 1);
  }
  CHECK(contents(target) == "old");
}

TEST_CASE("an output keeps its target's links and permissions") {
  const Scratch scratch;
  write_file(scratch / "real", "old");
  fs::permissions(scratch / "real", fs::perms::owner_read | fs::perms::owner_write);
  fs::create_symlink("real", scratch / "link");
  write_file(scratch / "link", "new");
  CHECK(fs::is_symlink(scratch / "link"));
  CHECK(contents(scratch / "real") == "new");
  CHECK(fs::status(scratch / "real").permissions() ==
        (fs::perms::owner_read | fs::perms::owner_write));
  CHECK(files_in(scratch) == 2);
}

TEST_CASE("outputs that were committed are taken back when a later one fails") {
  const Scratch scratch;
  write_file(scratch / "old", "old");
  {
    OutputFile replacing(scratch / "old");
    OutputFile fresh(scratch / "new");
    OutputFile blocked(scratch / "blocked");
    replacing.write("newer");
    fs::create_directory(scratch / "blocked");
    const std::array files = {&replacing, &fresh, &blocked};
    check_has(error_of([&] { OutputFile::commit_together(files); }), "blocked: cannot write");
  }
  CHECK(contents(scratch / "old") == "old");
  CHECK(files_in(scratch) == 2);
}

TEST_CASE("nothing is written from an archive that has changed") {
  const Scratch scratch;
  const fs::path path = pack(unpack(sample("torch-2.14")), scratch / "model.pt2");
  const auto program = read_pt2(path);
  fs::resize_file(path, 0);
  check_has(error_of([&] { write_pt2(*program, scratch / "out"); }), "model.pt2: the file changed");
  CHECK(files_in(scratch) == 1);
}

TEST_CASE("files that cannot be opened are named with the cause") {
  const Scratch scratch;
  check_has(error_of([&] { contents(scratch / "absent"); }), "absent: cannot read: No such file");
  check_has(error_of([&] { contents(scratch.path()); }), "cannot read: Is a directory");
  check_has(error_of([&] { write_file(scratch / "a/b", ""); }), "a/b: cannot write: No such file");
  check_has(error_of([&] { write_file(scratch.path(), ""); }), "cannot write: Is a directory");
}

TEST_CASE("an archive can be written over the one that it was read from") {
  const Scratch scratch;
  Entries entries = unpack(sample("torch-2.14"));
  entries["data/weights/weight_0"].resize(1 << 20, 'w');  // Long enough for the kernel to copy.
  const fs::path path = pack(entries, scratch / "model.pt2");
  const auto program = read_pt2(path);
  for (int i = 0; i < 2; ++i) write_pt2(*program, path);
  CHECK((unpack(path).at("data/weights/weight_0") == entries["data/weights/weight_0"]));
}

TEST_CASE("a zip holds more than 65,535 entries, each aligned") {
  constexpr std::size_t kCount = 66'000;
  const Scratch scratch;
  Entries entries;
  for (std::size_t i = 0; i < kCount; ++i) entries[std::to_string(i)] = std::to_string(i * i);
  const MappedFile file(pack(entries, scratch / "many.zip"));
  const zip::Reader zip(file.text(), "many.zip");
  CHECK(zip.entries().size() == kCount);
  CHECK(zip.find("root/65999")->data == "4355868001");
  CHECK(std::ranges::all_of(zip.entries(), [&](const zip::Entry& entry) {
    return (entry.data.data() - file.text().data()) % 64 == 0;
  }));
}

TEST_CASE("copied ranges of every size keep their place among written bytes") {
  const Scratch scratch;
  std::string numbers;
  for (int i = 0; numbers.size() < 2'000'000; ++i) numbers += std::to_string(i);
  write_file(scratch / "source", numbers);
  const MappedFile source(scratch / "source");
  OutputFile file(scratch / "target");
  std::string expected;
  for (std::size_t size = 1; 2 * size < numbers.size(); size += 1 + (size / 4)) {
    const std::string_view range = source.text().substr(size, size);
    file.copy(range, source.descriptor(), static_cast<std::int64_t>(size));
    file.write("|");
    expected.append(range).append("|");
  }
  file.commit();
  CHECK(std::ranges::equal(contents(scratch / "target"), expected));
}

TEST_CASE("deflated entries are inflated within a limit") {
  const Scratch scratch;
  const MappedFile plain(pack({{"a", "aaaaaaaaaa"}}, scratch / "plain.zip"));
  const std::uint32_t crc = zip::Reader(plain.text(), "").entries().front().crc;
  const auto inflate = [&](std::string_view data, std::uint64_t size) {
    OutputFile file(scratch / "deflated.zip");
    zip::Writer writer(file);
    writer.copy("a", {.data = data, .size = size, .crc = crc, .deflated = true}, plain);
    writer.finish();
    file.commit();
    const std::string bytes = contents(scratch / "deflated.zip");
    const zip::Reader zip(bytes, "z");
    std::string buffer;
    return std::string(zip.read(zip.entries().front(), buffer));
  };
  const std::string_view ten("\x4b\x4c\x84\x01\x00", 5);
  CHECK(inflate(ten, 10) == "aaaaaaaaaa");
  CHECK(error_of([&] { inflate(ten, 9); }) == "z: a: the compressed data is damaged");
  CHECK(error_of([&] { inflate(ten.substr(0, 2), 10); }) == "z: a: the compressed data is damaged");
  // This size also needs the zip64 field.
  check_has(error_of([&] { inflate(ten, 5'000'000'000); }), "from 5 to 5000000000 bytes");
}

TEST_CASE("files of other kinds are named") {
  using namespace std::string_view_literals;
  const auto kind_of = [](std::string_view head) { return require_known_kind("f", head); };
  CHECK(kind_of("PK\3\4") == Format::Archive);
  CHECK(kind_of("graph main(x: float32[2]):") == Format::Text);
  CHECK(kind_of("# NET1 is text") == Format::Text);
  for (const auto& sample :
       {std::pair("version https://git-lfs.github.com/spec/v1"sv, "git lfs pull"),
        {"\x08\x09\x12\x07pytorch"sv, "ONNX"},
        {"\x1c\0\0\0ET12"sv, "ExecuTorch"},
        {"\x48\0\0\0\0\0\0\0{\"w\":"sv, "safetensors"},
        {"\x7f\0\1"sv, "neither an archive"},
        {""sv, "f: the file is empty"}}) {
    check_has(error_of([&] { kind_of(sample.first); }), sample.second);
  }
}

}  // namespace
}  // namespace reknit::engine::testing
