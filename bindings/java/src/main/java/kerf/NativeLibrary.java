package kerf;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;

/** Finds and loads the native library. */
final class NativeLibrary {
  private static final String NAME = "kerf_jni";
  private static final String PATH_PROPERTY = "kerf.native.path";

  /** Exempts a method from the check that only Android's classes are used. */
  @Retention(RetentionPolicy.CLASS)
  @interface NotOnAndroid {}

  private NativeLibrary() {}

  static void load() {
    String path = System.getProperty(PATH_PROPERTY);
    if (path != null) {
      System.load(new File(path).getAbsolutePath());
    } else if ("Dalvik".equals(System.getProperty("java.vm.name"))) {
      System.loadLibrary(NAME);
    } else {
      loadFromJar();
    }
  }

  /** Such as "linux-x86_64". */
  private static String platform() {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String processor = System.getProperty("os.arch");
    return (system.startsWith("mac") ? "macos" : system)
        + "-"
        + (processor.equals("amd64") ? "x86_64" : processor);
  }

  @NotOnAndroid
  private static void loadFromJar() {
    String name = System.mapLibraryName(NAME);
    String resource = "native/" + platform() + "/" + name;
    try (InputStream library = NativeLibrary.class.getResourceAsStream(resource)) {
      if (library == null) {
        throw new UnsatisfiedLinkError(
            String.format(
                "this jar has no library for %s; build %s there, and name it with -D%s=FILE",
                platform(), name, PATH_PROPERTY));
      }
      extractAndLoad(library, name);
    } catch (IOException error) {
      throw failure(error);
    }
  }

  /** Only this user can enter the folder, so nobody can replace the file before it is loaded. */
  @NotOnAndroid
  private static void extractAndLoad(InputStream library, String name) throws IOException {
    Path folder = Files.createTempDirectory("kerf").toAbsolutePath();
    Path file = folder.resolve(name);
    try {
      Files.copy(library, file);
      System.load(file.toString());
    } catch (UnsatisfiedLinkError error) {
      throw failure(error);
    } finally {
      // A loaded library needs no name, and so not even a killed process leaves one behind.
      if (!file.toFile().delete() || !folder.toFile().delete()) {
        folder.toFile().deleteOnExit();
        file.toFile().deleteOnExit();
      }
    }
  }

  private static UnsatisfiedLinkError failure(Throwable cause) {
    UnsatisfiedLinkError error =
        new UnsatisfiedLinkError(
            String.format(
                "Kerf's library cannot be unpacked and loaded (%s); set java.io.tmpdir to a folder"
                    + " that programs may run from, or name the library with -D%s=FILE",
                cause, PATH_PROPERTY));
    error.initCause(cause);
    return error;
  }
}
