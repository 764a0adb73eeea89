import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;

/** Faults in a file's pages under a known chain of calls. Options say which methods are compiled. */
public class Stacks {
    static final int PAGE = 4096, PAGES = 100, LEVELS = 5;
    static ByteBuffer pages;

    static void touch(int page) {
        pages.put(page * PAGE, (byte) 1);
    }

    static void outer(int level, int page) {
        middle(level, page);
    }

    static void middle(int level, int page) {
        inner(level, page);
    }

    static void inner(int level, int page) {
        if (level > 1)
            outer(level - 1, page);
        else
            touch(page);
    }

    public static void main(String[] arguments) throws Exception {
        pages = ByteBuffer.allocateDirect(PAGE);
        for (int i = 0; i < 5000; i++)
            outer(LEVELS, 0);
        pages = new RandomAccessFile(arguments[0], "rw").getChannel()
            .map(FileChannel.MapMode.PRIVATE, 0, 2 * PAGES * PAGE);
        // The first half comes while rules are new.
        for (int page = 0; page < 2 * PAGES; page++) {
            if (page % PAGES == 0) {
                System.out.println("ready");
                System.in.read();
            }
            outer(LEVELS << page % 2, page);
        }
        System.out.println("done");
        System.in.read();
    }
}
