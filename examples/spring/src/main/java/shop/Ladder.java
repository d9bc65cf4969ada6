package shop;

import java.util.ArrayList;
import java.util.List;

/** Where to publish a delay on a DelayedExchange's ladder, and the keys for its BCC header. */
record Ladder(String exchange, List<String> keys) {
  private static final String[] DIGITS = {"100d", "10d", "1d", "1h", "10m", "1m", "10s", "1s"};
  private static final long[] WORTH = {8_640_000, 864_000, 86_400, 3_600, 600, 60, 10, 1};

  static Ladder route(String name, long seconds) {
    if (seconds < 1) throw new IllegalArgumentException("seconds is " + seconds + ": use 1 or more");
    int top = 0;
    while (WORTH[top] > seconds) top++;
    var keys = new ArrayList<String>();
    for (int digit = top; digit < DIGITS.length; digit++) {
      keys.add("~" + seconds / WORTH[digit] + "x" + DIGITS[digit] + ".~".repeat(11));
      seconds %= WORTH[digit];
    }
    return new Ladder(name + ".digit." + DIGITS[top], keys);
  }
}
