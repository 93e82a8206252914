#pragma once

#include <string>

#include "base/atomic_file.h"
#include "format/digest.h"
#include "format/message.h"

namespace kerf {

/// Passes on bytes in small pieces. Those of a mapped file are read without mapping their pages.
void read_in_pieces(const Bytes& contents, ByteSink sink);

/// In lower-case hexadecimal. It takes little memory.
std::string digest_of(const Bytes& contents,
                      Digest::Algorithm algorithm = Digest::Algorithm::Sha256);

/// Writes `contents` to a file that is still empty, and returns their digest. Hashing takes about
/// as long as a fast disk does, so each block is hashed while the one before it is being written.
std::string write_with_digest(const Message& contents, AtomicFile& file);

}  // namespace kerf
