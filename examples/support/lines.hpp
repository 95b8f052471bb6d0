// The lines of a file, whatever ends them.
#pragma once

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace support {

class Lines {
 public:
  static constexpr std::size_t longest = 1 << 24;

  /// The path "-" is standard input.
  explicit Lines(const std::string& path) : name_(path == "-" ? "standard input" : path) {
    if (path != "-") owned_.reset(std::fopen(path.c_str(), "rb"));
    file_ = path == "-" ? stdin : owned_.get();
    if (file_ == nullptr) throw std::runtime_error("cannot open " + path + ": " + std::strerror(errno));
    refill();
    if (rest_.substr(0, 3) == "\xEF\xBB\xBF") rest_.remove_prefix(3);
  }

  /// The next line, with the CR or LF that ends it. It is empty at the end of the file, and lasts until the next call.
  std::string_view next() {
    ++number_;
    joined_.clear();
    while (true) {
      if (rest_.empty()) refill();
      if (after_cr_ && !rest_.empty() && rest_[0] == '\n') rest_.remove_prefix(1);
      if (rest_.empty()) refill();
      const std::size_t length = std::strcspn(rest_.data(), "\r\n");
      const char end = rest_.data()[length];
      if (end == '\0' && length < rest_.size())
        refuse(number_, ": there is a zero byte, as in UTF-16 or a workbook; save the file as CSV in UTF-8");
      after_cr_ = end == '\r';
      const std::string_view piece = rest_.substr(0, length + 1);
      rest_.remove_prefix(piece.size());
      if (end != '\0' && joined_.empty()) return piece;
      joined_ += piece;
      if (joined_.size() > longest) refuse(number_, ": the row is longer than 16 MiB");
      if (end != '\0' || piece.empty()) return joined_;
    }
  }

  /// Up to 64 kB of what follows the last line.
  [[nodiscard]] std::string_view ahead() const { return rest_; }
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::size_t bytes_read() const { return bytes_; }
  [[nodiscard]] const std::string& name() const { return name_; }

  [[noreturn]] void refuse(std::size_t line, const std::string& rest) const {
    throw std::runtime_error(name_ + ", line " + std::to_string(line) + rest);
  }

 private:
  static constexpr std::size_t buffer_size = 1 << 16;

  void refill() {
    const std::size_t size = std::fread(buffer_.data(), 1, buffer_size, file_);
    if (std::ferror(file_) != 0) throw std::runtime_error("cannot read " + name_ + ": " + std::strerror(errno));
    buffer_[size] = '\0';
    rest_ = {buffer_.data(), size};
    bytes_ += size;
  }

  std::string name_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> owned_{nullptr, [](std::FILE* file) { return std::fclose(file); }};
  std::FILE* file_ = nullptr;
  std::vector<char> buffer_ = std::vector<char>(buffer_size + 1);
  std::string_view rest_;  // What is left of the buffer. A zero byte follows it.
  std::string joined_;     // A line that did not lie whole in the buffer.
  std::size_t bytes_ = 0;
  std::size_t number_ = 0;
  bool after_cr_ = false;
};

}  // namespace support
