#include "ops/linear/dense_layer.h"

#include "ops/linear/matrix_product.h"
#include "ops/linear/product_shape.h"
#include "tensor/shape.h"

namespace kerf::ops {
namespace {

class DenseLayer final : public FusableLayer {
 public:
  DenseLayer(bool is_transposed, const Fusion& fusion)
      : FusableLayer({.strided = {0, kResidual}, .strided_output = true}, fusion),
        is_transposed_(is_transposed) {}

  OperatorPtr with(const Fusion& fusion) const override {
    return dense_layer(is_transposed_, fusion);
  }

  void infer(Inference& inference) const override {
    inference.output().type = ElementType::Float32;
    const Dims dims = dense_dims(inference.dims(0), inference.dims(1), is_transposed_);
    inference.output().dims = dims;
    check_epilogue(inference, dims);
  }

  double flops_per_output(const Operands& inputs) const override {
    return 2 * static_cast<double>(inputs.shape(0).back());
  }

  Kernel prepare(Preparation& preparation) const override {
    const Shape shape = preparation.shape(0);
    const MatrixProduct product(
        preparation, element_count(shape, 0, shape.size() - 1),
        kernels::MatrixView::dense(shape.back(), preparation.output().shape.back(), is_transposed_),
        preparation.row_stride(0), preparation.output().row_stride);
    return [product, epilogue = plan_epilogue(preparation)](const Buffers& buffers) {
      product.run(buffers, buffers.in<float>(0), bind_epilogue(epilogue, buffers));
    };
  }

 private:
  bool is_transposed_;
};

}  // namespace

OperatorPtr dense_layer(bool weights_are_transposed, const Fusion& fusion) {
  return std::make_shared<DenseLayer>(weights_are_transposed, fusion);
}

}  // namespace kerf::ops
