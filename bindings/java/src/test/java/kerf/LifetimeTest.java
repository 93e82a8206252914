package kerf;

import static kerf.Fixture.ENV;
import static kerf.Fixture.assertContains;
import static kerf.Fixture.assertFails;
import static kerf.Fixture.assertSquares;
import static kerf.Fixture.feed;
import static kerf.Fixture.floats;
import static kerf.Fixture.row;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import kerf.OrtException.Reason;
import kerf.OrtSession.Result;
import kerf.OrtSession.RunOptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.function.Executable;

@Timeout(value = 10, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class LifetimeTest {
  private static Thread start(FutureTask<?> task) {
    Thread thread = new Thread(task);
    thread.setDaemon(true);
    thread.start();
    return thread;
  }

  private static Map<String, OnnxValue> endlessInputs() throws OrtException {
    Map<String, OnnxValue> inputs = new HashMap<>(feed(row(1, 2)));
    inputs.put("turns", OnnxTensor.createTensor(ENV, Long.MAX_VALUE));
    return inputs;
  }

  @Test
  void useAfterCloseThrows() throws OrtException {
    OrtSession.SessionOptions options = new OrtSession.SessionOptions();
    OrtSession session = ENV.createSession(Models.zipMap(), options);
    OnnxTensor tensor = row(1, 2);
    RunOptions stop = new RunOptions();
    Result result = session.run(feed(tensor), stop);
    OnnxSequence sequence = (OnnxSequence) result.get(0);
    OnnxValue map = sequence.getValue().get(0);
    for (int twice = 0; twice < 2; twice++) {
      options.close();
      session.close();
      tensor.close();
      stop.close();
      result.close();
    }
    try (OrtSession open = ENV.createSession(Models.square());
        OnnxTensor input = row(1, 2)) {
      List<Executable> uses =
          Arrays.asList(
              () -> options.setIntraOpNumThreads(1),
              () -> ENV.createSession(Models.square(), options),
              () -> session.run(feed(input)),
              session::getInputInfo,
              session::getMetadata,
              session::endProfiling,
              tensor::getValue,
              tensor::getByteBuffer,
              tensor::getFloatBuffer,
              tensor::getLongBuffer,
              () -> open.run(feed(tensor)),
              () -> open.run(feed(input), stop),
              () -> stop.setTerminate(true),
              () -> result.get(0),
              () -> result.get("y"),
              result::iterator,
              sequence::getValue,
              map::getValue);
      for (Executable use : uses) {
        assertContains(assertThrows(IllegalStateException.class, use).getMessage(), "is closed");
      }
    }
  }

  @Test
  void aResultOutlivesItsSessionAndItsInput() throws OrtException {
    Result result;
    try (OrtSession session = ENV.createSession(Models.echo(Models.tensor(Models.FLOAT)));
        OnnxTensor input = row(1, 2)) {
      result = session.run(feed(input));
    }
    assertArrayEquals(new float[] {1, 2}, floats(result.get(0)));
    result.close();
  }

  @Test
  void aTensorKeepsItsBufferUntilItIsClosed() throws OrtException {
    ByteBuffer buffer = ByteBuffer.allocateDirect(1);
    WeakReference<ByteBuffer> reference = new WeakReference<>(buffer);
    OnnxTensor tensor = OnnxTensor.createTensor(ENV, buffer, new long[] {1});
    buffer = null;
    System.gc();
    assertNotNull(reference.get());
    tensor.close();
    System.gc();
    assertNull(reference.get());
  }

  @Test
  void aTimeLimitEndsARun() throws OrtException {
    Map<String, OnnxValue> inputs = endlessInputs();
    try (OrtSession session = ENV.createSession(Models.loop());
        RunOptions options = new RunOptions()) {
      options.setTimeLimit(20, TimeUnit.MILLISECONDS);
      assertFails(Reason.CANCELLED, "time limit of 0.02 s", () -> session.run(inputs, options));
    }
    OnnxValue.close(inputs);
  }

  @Test
  void aRunThatHasBegunSurvivesClosingUntilItIsTerminated() throws Exception {
    Map<String, OnnxValue> inputs = endlessInputs();
    OrtSession session = ENV.createSession(Models.loop());
    try (RunOptions options = new RunOptions()) {
      FutureTask<?> run =
          new FutureTask<>(
              () -> assertFails(Reason.CANCELLED, "cancelled", () -> session.run(inputs, options)),
              null);
      Thread thread = start(run);
      while (!run.isDone() && !isInNativeRun(thread)) {
        Thread.yield();
      }
      session.close();
      OnnxValue.close(inputs);
      assertThrows(IllegalStateException.class, () -> session.run(inputs));
      options.setTerminate(true);
      run.get();
    }
  }

  private static boolean isInNativeRun(Thread thread) {
    StackTraceElement[] stack = thread.getStackTrace();
    return stack.length > 0 && stack[0].isNativeMethod() && stack[0].getMethodName().equals("run");
  }

  @Test
  void runsThatRaceWithClosingSucceedOrThrow() throws Exception {
    for (int round = 0; round < 100; round++) {
      OrtSession session = ENV.createSession(Models.square());
      OnnxTensor input = row(1, 2);
      CountDownLatch running = new CountDownLatch(3);
      Callable<?> runUntilClosed =
          () ->
              assertThrows(
                  IllegalStateException.class,
                  () -> {
                    while (true) {
                      try (Result result = session.run(feed(input))) {
                        assertArrayEquals(new float[] {4, 16}, floats(result.get(0)));
                      } finally {
                        running.countDown();
                      }
                    }
                  });
      List<FutureTask<?>> runs = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        runs.add(new FutureTask<>(runUntilClosed));
        start(runs.get(i));
      }
      running.await();
      (round % 2 == 0 ? session : input).close();
      for (FutureTask<?> run : runs) {
        run.get();
      }
      session.close();
      input.close();
    }
  }

  private static long residentBytes() throws IOException {
    String line =
        Files.readAllLines(Paths.get("/proc/self/smaps_rollup")).stream()
            .filter(text -> text.startsWith("Anonymous:"))
            .findFirst()
            .get();
    return Long.parseLong(line.replaceAll("\\D", "")) * 1024;
  }

  /** Each round has two runs that succeed and one that fails, with tensors, strings and maps. */
  private static void runRounds(OrtSession square, OrtSession classifier, int rounds)
      throws OrtException {
    for (int round = 0; round < rounds; round++) {
      assertSquares(square);
      try (RunOptions options = new RunOptions();
          OnnxTensor input = row(1, 2);
          OnnxTensor text = OnnxTensor.createTensor(ENV, Models.INNER);
          Result result = classifier.run(feed(input), options)) {
        OnnxMap scores = (OnnxMap) ((OnnxSequence) result.get(0)).getValue().get(0);
        assertEquals(2f, scores.getValue().get("dog"));
        assertThrows(OrtException.class, () -> square.run(feed(text)));
      }
    }
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void aHundredThousandRunsLeakNothing() throws Exception {
    int rounds = 100_000;
    try (OrtSession square = ENV.createSession(Models.square());
        OrtSession classifier = ENV.createSession(Models.zipMap())) {
      runRounds(square, classifier, 5_000);
      long before = residentBytes();
      runRounds(square, classifier, rounds);
      long growth = residentBytes() - before;
      System.out.println("Memory grew by " + growth + " bytes in " + rounds + " rounds");
      // One block a round, of the smallest size that malloc has, would be four times as much.
      assertTrue(growth < 8L * rounds, growth + " bytes");
    }
  }
}
