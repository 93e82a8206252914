package kerf;

/** What can run a model. One that this build lacks gives a warning, and the CPU takes its place. */
public enum OrtProvider {
  CPU("CPUExecutionProvider"),
  CUDA("CUDAExecutionProvider"),
  NNAPI("NnapiExecutionProvider"),
  CORE_ML("CoreMLExecutionProvider"),
  XNNPACK("XnnpackExecutionProvider"),
  VULKAN("VulkanExecutionProvider"),
  QNN("QNNExecutionProvider"),
  TENSOR_RT("TensorrtExecutionProvider");

  private final String providerName;

  OrtProvider(String providerName) {
    this.providerName = providerName;
  }

  public String getName() {
    return providerName;
  }
}
