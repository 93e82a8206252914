package kerf;

import java.io.BufferedReader;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/** Finds and loads the native library. */
final class NativeLibrary {
  private static final String NAME = "kerf_jni";
  private static final String PATH_PROPERTY = "kerf.native.path";

  /** Lists the libraries that the jar has beside Kerf's own, which finds them there. */
  private static final String BUNDLED = "bundled.txt";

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

  private static InputStream open(String name) {
    return NativeLibrary.class.getResourceAsStream("native/" + platform() + "/" + name);
  }

  @NotOnAndroid
  private static void loadFromJar() {
    String name = System.mapLibraryName(NAME);
    try (InputStream library = open(name);
        InputStream bundled = open(BUNDLED)) {
      if (library == null) {
        throw new UnsatisfiedLinkError(
            String.format(
                "this jar has no library for %s; build %s there, and name it with -D%s=FILE",
                platform(), name, PATH_PROPERTY));
      }
      List<String> names = new ArrayList<>();
      names.add(name);
      if (bundled != null) {
        new BufferedReader(new InputStreamReader(bundled, "UTF-8")).lines().forEach(names::add);
      }
      extractAndLoad(names);
    } catch (IOException error) {
      throw failure(error);
    }
  }

  /** Loads the first. Only this user can enter the folder, so nobody can replace a file in it. */
  @NotOnAndroid
  private static void extractAndLoad(List<String> names) throws IOException {
    Path folder = Files.createTempDirectory("kerf").toAbsolutePath();
    try {
      for (String name : names) {
        try (InputStream library = open(name)) {
          Files.copy(library, folder.resolve(name));
        }
      }
      System.load(folder.resolve(names.get(0)).toString());
    } catch (UnsatisfiedLinkError error) {
      throw failure(error);
    } finally {
      // A loaded library needs no name, and so not even a killed process leaves one behind.
      remove(folder.toFile(), names);
    }
  }

  private static void remove(File folder, List<String> names) {
    names.forEach(name -> new File(folder, name).delete());
    if (!folder.delete()) {
      folder.deleteOnExit();
      names.forEach(name -> new File(folder, name).deleteOnExit());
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
