#include <cstring>

#include "handles.h"
#include "kerf/text.h"

using namespace kerf;
using namespace kerf::c;

static_assert(KERF_FLOAT6_E3M2 == static_cast<int>(ElementType::Float6E3M2) &&
              KERF_NONE == static_cast<int>(ElementType::None));

ElementType kerf::c::number_type(KerfType type) {
  if (type < KERF_FLOAT32 || type > KERF_FLOAT6_E3M2 || type == KERF_STRING) {
    refuse("the type " + std::to_string(type) +
           " is no type of numbers; strings, sequences and maps have functions of their own");
  }
  return static_cast<ElementType>(type);
}

Shape kerf::c::shape_of(const int64_t* shape, size_t rank) {
  if (rank == KERF_UNKNOWN_RANK) refuse("a tensor's rank must be known");
  const std::span<const int64_t> sizes = required_array(shape, rank, "the shape");
  Shape copy(sizes.begin(), sizes.end());
  int64_t count = 1;
  for (const int64_t size : copy) {
    if (size < 0 || __builtin_mul_overflow(count, std::max<int64_t>(size, 1), &count))
      refuse("no tensor has the shape " + format_shape(copy) + "; give each axis its real size");
  }
  return copy;
}

namespace {

Tensor view_of(KerfType type, const int64_t* shape, size_t rank, const void* data, size_t size) {
  Tensor view = Tensor::borrow(number_type(type), shape_of(shape, rank), data);
  if (view.byte_size() != size) {
    refuse("a tensor of " + std::string(to_string(view.type())) + format_shape(view.shape()) +
           " takes " + std::to_string(view.byte_size()) + " bytes, but the size is " +
           std::to_string(size));
  }
  return view;
}

const Tensor& plain_tensor(const KerfValue* value) {
  const Tensor& tensor = tensor_of(value, "the tensor");
  if (tensor.type() >= ElementType::Sequence) {
    refuse("a tensor is wanted, but this value is " + std::string(to_string(tensor.type())) +
           "; take its items with kerf_value_item()");
  }
  return tensor;
}

const Tensor& tensor_of_numbers(const KerfValue* value) {
  const Tensor& tensor = plain_tensor(value);
  if (tensor.type() == ElementType::String)
    refuse("the tensor holds strings; read them with kerf_tensor_string()");
  return tensor;
}

}  // namespace

KerfStatus kerf_tensor_create(KerfType type, const int64_t* shape, size_t rank, const void* data,
                              size_t size, KerfValue** tensor) {
  return give(tensor, [&] { return new_value(view_of(type, shape, rank, data, size).clone()); });
}

KerfStatus kerf_tensor_borrow(KerfType type, const int64_t* shape, size_t rank, const void* data,
                              size_t size, KerfValue** tensor) {
  return give(tensor, [&] { return new_value(view_of(type, shape, rank, data, size)); });
}

KerfStatus kerf_tensor_wrap(KerfType type, const int64_t* shape, size_t rank, void* data,
                            size_t size, KerfValue** tensor) {
  return give(tensor, [&] {
    const Tensor view = view_of(type, shape, rank, data, size);
    const std::shared_ptr<void> unowned(std::shared_ptr<void>(), data);
    return new_value(Tensor::adopt(view.type(), view.shape(), unowned));
  });
}

KerfStatus kerf_tensor_of_strings(const int64_t* shape, size_t rank, const char* const* strings,
                                  const size_t* lengths, size_t count, KerfValue** tensor) {
  return give(tensor, [&] {
    std::vector<std::string> copies;
    for (const char* text : required_array(strings, count, "the array of strings")) {
      if (text == nullptr) refuse_null("a string");
      copies.emplace_back(text, lengths ? lengths[copies.size()] : std::strlen(text));
    }
    return new_value(Tensor::of_strings(shape_of(shape, rank), std::move(copies)));
  });
}

KerfStatus kerf_sequence_create(KerfValue* const* items, size_t count, KerfValue** sequence) {
  return give(sequence, [&] {
    std::vector<Tensor> copies;
    for (const KerfValue* item : required_array(items, count, "the array of items")) {
      copies.push_back(tensor_of(item, "an item").clone());
      if (copies.back().type() != copies.front().type())
        refuse("the items of a sequence differ in type; convert them to one");
    }
    return new_value(Tensor::sequence(std::move(copies)));
  });
}

KerfStatus kerf_map_create(const KerfValue* keys, const KerfValue* values, KerfValue** map) {
  return give(map, [&] {
    return new_value(Tensor::map(plain_tensor(keys).clone(), plain_tensor(values).clone()));
  });
}

KerfStatus kerf_none_create(KerfValue** none) {
  return give(none, [] { return new_value(Tensor::none()); });
}

void kerf_value_release(KerfValue* value) { delete reinterpret_cast<Tensor*>(value); }

KerfStatus kerf_value_type(const KerfValue* value, KerfType* type) {
  return guard(
      [&] { required(type, "the type") = static_cast<KerfType>(tensor_of(value).type()); });
}

KerfStatus kerf_value_count(const KerfValue* value, size_t* count) {
  return guard([&] { required(count, "the count") = tensor_of(value).size(); });
}

KerfStatus kerf_value_item(const KerfValue* value, size_t index, const KerfValue** item) {
  return give(item, [&] { return lend(item_at(tensor_of(value).items(), index, "items")); });
}

KerfStatus kerf_tensor_shape(const KerfValue* tensor, int64_t* shape, size_t capacity,
                             size_t* rank) {
  return guard([&] { write_shape(plain_tensor(tensor).shape(), shape, capacity, rank); });
}

KerfStatus kerf_tensor_data(const KerfValue* tensor, KerfType type, const void** data) {
  return give(data, [&] {
    const Tensor& numbers = tensor_of_numbers(tensor);
    if (numbers.type() != number_type(type)) {
      refuse("the tensor holds " + std::string(to_string(numbers.type())) + ", not " +
             std::string(to_string(number_type(type))));
    }
    return numbers.data();
  });
}

KerfStatus kerf_tensor_read(const KerfValue* tensor, void* buffer, size_t capacity, size_t* size) {
  return guard([&] {
    const Tensor& numbers = tensor_of_numbers(tensor);
    required(size, "the size") = numbers.byte_size();
    if (buffer == nullptr && capacity > 0) refuse_null("the buffer");
    require_capacity(*size, capacity, "bytes");
    if (*size > 0) std::memmove(buffer, numbers.data(), *size);
  });
}

KerfStatus kerf_tensor_string(const KerfValue* tensor, size_t index, KerfText* text) {
  return guard([&] {
    write_text(item_at(plain_tensor(tensor).values<std::string_view>(), index, "strings"), text);
  });
}
