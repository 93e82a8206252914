#include "ops/quantization/code_operators.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/fail.h"
#include "base/memory.h"

namespace kerf::ops {
namespace {

class TableLookup final : public Operator {
 public:
  explicit TableLookup(const Lookup& given)
      : Operator(
            {.overwritable = {0}, .strided = {0}, .strided_output = true, .elementwise = true}),
        lookup(given) {}

  void infer(Inference& inference) const override {
    inference.output().type = lookup.type;
    inference.output().dims = inference[0].dims;
  }

  Kernel prepare(Preparation& preparation) const override {
    return [sweep = RowSweep(preparation, 1), table = lookup.table](const Buffers& buffers) {
      sweep.run(buffers, [&](const RowSweep::Part& part) {
        kernels::look_up(part.in<uint8_t>(0), table, part.out<uint8_t>(), part.extent);
      });
    };
  }

  const Lookup lookup;
};

class CodeAddition final : public Operator {
 public:
  CodeAddition(const kernels::CodeSum& sum, ElementType type)
      : Operator({.overwritable = {0, 1},
                  .strided = {0, 1},
                  .strided_output = true,
                  .elementwise = true}),
        sum_(sum),
        type_(type) {}

  void infer(Inference& inference) const override {
    inference.output().type = type_;
    inference.output().dims = inference[0].dims;
    if (!may_match(inference.dims(0), inference.dims(1))) {
      fail(ErrorCode::InvalidModel, "the shapes {} and {} must be equal",
           format_dims(inference.dims(0)), format_dims(inference.dims(1)));
    }
  }

  Kernel prepare(Preparation& preparation) const override {
    return [sweep = RowSweep(preparation, 2), sum = sum_](const Buffers& buffers) {
      sweep.run(buffers, [&](const RowSweep::Part& part) {
        kernels::add_codes(sum, part.in<uint8_t>(0), part.in<uint8_t>(1), part.out<uint8_t>(),
                           part.extent);
      });
    };
  }

 private:
  kernels::CodeSum sum_;
  ElementType type_;
};

}  // namespace

OperatorPtr lookup_operator(const Lookup& lookup) { return std::make_shared<TableLookup>(lookup); }

const Lookup* lookup_of(const Operator* op) {
  const auto* table = dynamic_cast<const TableLookup*>(op);
  return table ? &table->lookup : nullptr;
}

OperatorPtr code_addition(const kernels::CodeSum& sum, ElementType type) {
  return std::make_shared<CodeAddition>(sum, type);
}

RowSweep::RowSweep(const Preparation& preparation, size_t inputs) {
  const Result& output = preparation.output();
  for (size_t input = 0; input < inputs; ++input) strides_.push_back(preparation.row_stride(input));
  strides_.push_back(output.row_stride);
  const size_t count = preparation.count(0);
  const size_t columns = output.shape.empty() ? 1 : static_cast<size_t>(output.shape.back());
  const bool are_dense =
      std::ranges::all_of(strides_, [&](size_t step) { return step == columns; });
  extent_ = are_dense ? kernels::Extent{1, count} : kernels::Extent{count / columns, columns};
}

void RowSweep::run(const Buffers& buffers, FunctionRef<void(const Part&)> visit) const {
  const size_t columns = extent_.columns;
  if (extent_.rows > 1) {
    buffers.team().for_ranges(extent_.rows, columns, [&](size_t begin, size_t end) {
      visit({*this, buffers, begin, 0, {end - begin, columns}});
    });
    return;
  }
  buffers.team().for_ranges(
      ceil_divide(columns, kAlignment), kAlignment, [&](size_t begin, size_t end) {
        const size_t first = begin * kAlignment;
        visit({*this, buffers, 0, first, {1, std::min(end * kAlignment, columns) - first}});
      });
}

}  // namespace kerf::ops
