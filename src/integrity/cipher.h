#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "format/message.h"

/// A stream of bytes under AES-256-GCM, in chunks. docs/integrity.md has the format.
namespace kerf {

class ChunkCipher;

class Encryptor {
 public:
  /// Sends the header to `sink`, which must outlive this.
  Encryptor(std::string_view secret, ByteSink sink);
  ~Encryptor();

  void write(std::string_view bytes);
  /// Sends the last chunk, without which the stream counts as cut short.
  void finish();

 private:
  void send_chunk(bool is_last);

  ByteSink sink_;
  std::unique_ptr<ChunkCipher> cipher_;
  std::string pending_;
};

class Decryptor {
 public:
  /// Throws if the header is damaged or too new, or the secret is not the right one.
  Decryptor(Bytes file, std::string_view secret);
  ~Decryptor();

  /// The bytes that have yet to be read, if the file is whole.
  size_t remaining() const { return remaining_; }

  /// Passes on the next bytes, in pieces, each only after it has proved authentic. Throws if one
  /// does not, or if there are too few.
  void read(size_t count, ByteSink sink);

 private:
  void open_chunk();

  /// The chunks that have yet to be opened.
  Bytes rest_;
  std::unique_ptr<ChunkCipher> cipher_;
  std::string chunk_;
  size_t used_ = 0;
  size_t remaining_ = 0;
};

}  // namespace kerf
