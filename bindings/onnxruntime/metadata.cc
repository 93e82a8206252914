#include "allocator.h"
#include "session.h"
#include "slots.h"

/// A pipeline has that of its first stage.
struct OrtModelMetadata : kerf::ModelInfo {};

namespace kerf::drop_in {

void add_metadata(OrtApi& api) {
  using Metadata = OrtModelMetadata;
  implement(api.SessionGetModelMetadata, [](const OrtSession& session) {
    return new Metadata{session.engine.model().stages().front().info()};
  });
  release_with_delete(api.ReleaseModelMetadata);

  implement(api.ModelMetadataGetProducerName, [](const Metadata& model, OrtAllocator& allocator) {
    return deliver(model.producer_name, allocator);
  });
  implement(api.ModelMetadataGetGraphName, [](const Metadata& model, OrtAllocator& allocator) {
    return deliver(model.graph_name, allocator);
  });
  implement(api.ModelMetadataGetDomain, [](const Metadata& model, OrtAllocator& allocator) {
    return deliver(model.domain, allocator);
  });
  implement(api.ModelMetadataGetDescription, [](const Metadata& model, OrtAllocator& allocator) {
    return deliver(model.description, allocator);
  });
  // ModelInfo lacks it, and clients that read all the metadata at once must not fail.
  implement(
      api.ModelMetadataGetGraphDescription,
      [](const Metadata& /*model*/, OrtAllocator& allocator) { return deliver("", allocator); });
  implement(api.ModelMetadataGetVersion, [](const Metadata& model) { return model.version; });

  implement(api.ModelMetadataLookupCustomMetadataMap,
            [](const Metadata& model, OrtAllocator& allocator, std::string_view key) {
              const auto entry = model.metadata.find(std::string(key));
              return entry == model.metadata.end() ? nullptr : deliver(entry->second, allocator);
            });
  implement(api.ModelMetadataGetCustomMetadataMapKeys,
            [](const Metadata& model, OrtAllocator& allocator, char**& keys, int64_t& count) {
              Delivery delivery(allocator);
              char** list = delivery.allocate<char*>(model.metadata.size());
              char** next = list;
              for (const auto& entry : model.metadata) *next++ = delivery.copy(entry.first);
              delivery.hand_over();
              keys = list;
              count = std::ssize(model.metadata);
            });
}

}  // namespace kerf::drop_in
