package kerf;

import java.util.Locale;

/** A failure of Kerf. Its message names the cause and, if any, the remedy. */
public class OrtException extends Exception {
  private static final long serialVersionUID = 1;

  /** The nearest of ONNX Runtime's codes. */
  public enum OrtErrorCode {
    ORT_JAVA_UNKNOWN,
    ORT_OK,
    ORT_FAIL,
    ORT_INVALID_ARGUMENT,
    ORT_NO_SUCHFILE,
    ORT_NO_MODEL,
    ORT_ENGINE_ERROR,
    ORT_RUNTIME_EXCEPTION,
    ORT_INVALID_PROTOBUF,
    ORT_MODEL_LOADED,
    ORT_NOT_IMPLEMENTED,
    ORT_INVALID_GRAPH,
    ORT_EP_FAIL
  }

  /** What is at fault. */
  public enum Reason {
    /** A file cannot be found, read or written. */
    FILE(1, OrtErrorCode.ORT_NO_SUCHFILE),
    /** A model or pipeline breaks the rules of its format. */
    INVALID_MODEL(2, OrtErrorCode.ORT_INVALID_GRAPH),
    /** A tensor has the wrong name, type, shape or values for the model. */
    INVALID_INPUT(3, OrtErrorCode.ORT_INVALID_ARGUMENT),
    /** An option or argument makes no sense. */
    INVALID_ARGUMENT(4, OrtErrorCode.ORT_INVALID_ARGUMENT),
    /** The request is valid, but Kerf cannot carry it out. */
    UNSUPPORTED(5, OrtErrorCode.ORT_NOT_IMPLEMENTED),
    /** Two results or digests that must agree do not. */
    MISMATCH(6, OrtErrorCode.ORT_FAIL),
    OUT_OF_MEMORY(7, OrtErrorCode.ORT_FAIL),
    INTERNAL(8, OrtErrorCode.ORT_RUNTIME_EXCEPTION),
    /** The work was terminated, or reached its time limit. */
    CANCELLED(9, OrtErrorCode.ORT_FAIL);

    private final int status;
    private final OrtErrorCode code;

    Reason(int status, OrtErrorCode code) {
      this.status = status;
      this.code = code;
    }

    /** That of a status of the C API. */
    static Reason of(int status) {
      for (Reason reason : values()) {
        if (reason.status == status) {
          return reason;
        }
      }
      return INTERNAL;
    }
  }

  private final Reason reason;

  public OrtException(String message) {
    this(Reason.INTERNAL, message);
  }

  public OrtException(Reason reason, String message) {
    super(message);
    this.reason = reason;
  }

  static OrtException invalid(String format, Object... arguments) {
    return new OrtException(Reason.INVALID_ARGUMENT, String.format(Locale.ROOT, format, arguments));
  }

  public Reason getReason() {
    return reason;
  }

  public OrtErrorCode getCode() {
    return reason.code;
  }
}
