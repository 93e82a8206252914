/**
 * Opens, cuts and runs ONNX models. The names are ONNX Runtime's, so most programs only change
 * their import. Start at {@link kerf.OrtEnvironment}.
 *
 * <p>Close sessions, values, results and run options: the garbage collector does not free their
 * memory. Using one after that throws {@link java.lang.IllegalStateException}. Closing one that
 * another thread is using is safe: that call finishes, and then the memory is freed.
 */
package kerf;
