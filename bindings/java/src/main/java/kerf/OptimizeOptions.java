package kerf;

/** How an optimized model is verified. */
public final class OptimizeOptions extends ChangeOptions<OptimizeOptions> {}
