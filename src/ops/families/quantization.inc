FAMILY(integer_products)
FAMILY(linear_quantization)
FAMILY(quantized_composites)
