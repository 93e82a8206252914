#include "kerf/result_stream.h"

#include "session/run_stream.h"

namespace kerf {

ResultStream::ResultStream(std::unique_ptr<RunStream> stream) : stream_(std::move(stream)) {}
ResultStream::ResultStream(ResultStream&& other) noexcept = default;
ResultStream& ResultStream::operator=(ResultStream&& other) noexcept = default;
ResultStream::~ResultStream() = default;

std::optional<std::vector<Tensor>> ResultStream::next() {
  return stream_ ? stream_->next() : std::nullopt;
}

void ResultStream::close() {
  if (stream_) stream_->close();
}

}  // namespace kerf
