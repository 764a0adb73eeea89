import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * Chases one cycle through 32 MiB for some milliseconds of CPU time. A second argument makes it say
 * when it is hot.
 */
public class Chase {
    static int chase(int[] next, int at) {
        for (int i = 0; i < 20000; i++)
            at = next[at];
        return at;
    }

    static int drive(int[] next, long milliseconds) {
        ThreadMXBean clock = ManagementFactory.getThreadMXBean();
        long end = clock.getCurrentThreadCpuTime() + milliseconds * 1000000;
        int at = 0;
        while (clock.getCurrentThreadCpuTime() < end)
            at = chase(next, at);
        return at;
    }

    static int[] link(int size) {
        int[] next = new int[size];
        for (int i = 0; i < size; i++)
            next[i] = (i * 1664525 + 1013904223) & (size - 1);
        return next;
    }

    public static void main(String[] arguments) {
        int[] next = link(1 << 23);
        if (arguments.length > 1) {
            drive(next, 100);
            System.out.println("ready");
        }
        drive(next, Long.parseLong(arguments[0]));
    }
}
