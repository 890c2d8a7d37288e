#include "plait/report/json_file.hpp"

#include <istream>
#include <nlohmann/json.hpp>
#include <span>
#include <vector>

#include "plait/io/byte_reader.hpp"

namespace plait::report {
namespace {

using Json = nlohmann::json;

class FileBuffer : public std::streambuf {
 public:
  explicit FileBuffer(const std::filesystem::path& path) : reader_(path) {}

  bool exhausted() const { return exhausted_; }

 protected:
  int_type underflow() override {
    const std::int64_t count = reader_.read(offset_, std::as_writable_bytes(std::span(bytes_)));
    offset_ += count;
    exhausted_ = count == 0;
    setg(bytes_.data(), bytes_.data(), bytes_.data() + count);
    return exhausted_ ? traits_type::eof() : traits_type::to_int_type(bytes_[0]);
  }

 private:
  io::ByteReader reader_;
  std::vector<char> bytes_ = std::vector<char>(1 << 16);
  std::int64_t offset_ = 0;
  bool exhausted_ = false;
};

/// The library's own filter, a parser callback, takes quadratic time over a list that it keeps.
class Handler : public Json::json_sax_t {
 public:
  Handler(Json& root, std::string_view list, const std::function<void(const Json&)>& take)
      : root_(root), list_(list), take_(take) {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override { return add(value); }
  bool number_float(double value, const std::string&) override { return add(value); }
  bool string(std::string& value) override { return add(value); }
  bool binary(Json::binary_t&) override { return false; }
  bool start_object(std::size_t) override { return add(Json::object()); }
  bool start_array(std::size_t) override { return add(Json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    if (open_.size() == 1) in_list_ = name == list_;
    member_ = &(*open_.back())[name];
    return true;
  }

  bool parse_error(std::size_t byte, const std::string&, const Json::exception&) override {
    error_byte = byte;
    return false;
  }

  std::size_t error_byte = 0;

 private:
  bool add(Json value) {
    Json& place = open_.empty()              ? root_
                  : open_.back()->is_array() ? open_.back()->emplace_back()
                                             : *member_;
    place = std::move(value);
    open_.push_back(&place);
    return place.is_structured() || close();
  }

  bool close() {
    open_.pop_back();
    if (in_list_ && open_.size() == 2 && open_.back()->is_array()) {
      take_(open_.back()->back());
      open_.back()->clear();
    }
    return true;
  }

  Json& root_;
  std::string_view list_;
  const std::function<void(const Json&)>& take_;
  std::vector<Json*> open_;  // from the root inwards
  Json* member_ = nullptr;   // of the latest key
  bool in_list_ = false;
};

}  // namespace

std::optional<SyntaxError> parse_json_file(const std::filesystem::path& path, Json& root,
                                           std::string_view list,
                                           const std::function<void(const Json&)>& take) {
  FileBuffer buffer(path);
  std::istream stream(&buffer);
  Handler handler(root, list, take);
  if (Json::sax_parse(stream, &handler)) return std::nullopt;
  return SyntaxError{handler.error_byte, buffer.exhausted()};
}

}  // namespace plait::report
