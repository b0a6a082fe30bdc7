package grebe.oracle.index;

import static grebe.oracle.index.Vindex.LIBRARY;
import static grebe.oracle.index.Vindex.check;

import com.sun.jna.Pointer;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** One index file, held in memory and opened by the native library. */
public final class IndexFile implements AutoCloseable {
    private static final List<String> METRIC_OF_CODE = List.of("l2", "inner_product", "cosine");

    public record Header(long dimension, long nlist, String metric, long vectors, long bits) {}

    private final byte[] bytes;
    // A field, because the library calls back through it for as long as the reader is open.
    private final Vindex.Input input = new Vindex.Input();
    private final Pointer reader;

    /** Reads the stream to its end and closes it. */
    public IndexFile(InputStream stream) throws IOException {
        try (stream) {
            bytes = stream.readAllBytes();
        }
        input.readRanges = (context, ranges, count) -> copyRanges(ranges, count);
        reader = check(LIBRARY.paimon_vindex_reader_open(input));
    }

    public Header header() {
        Vindex.Metadata meta = new Vindex.Metadata();
        check(LIBRARY.paimon_vindex_reader_metadata(reader, meta));
        return new Header(meta.dimension, meta.nlist, METRIC_OF_CODE.get(meta.metric), meta.vectors, meta.rqBits);
    }

    /** Distance by id. A null {@code nprobe} is automatic; {@code allowed} is a 64-bit Roaring bitmap or null. */
    Map<Long, Float> search(float[] query, int k, Integer nprobe, byte[] allowed) {
        if (query.length != header().dimension()) {
            throw new IllegalArgumentException("The query has " + query.length + " elements; the index is " + header());
        }
        Vindex.SearchParams params = new Vindex.SearchParams();
        params.k = k;
        if (nprobe != null) {
            params.widthKind = Vindex.SearchParams.WIDTH_IS_NPROBE;
            params.width = nprobe;
        }
        long[] ids = new long[k];
        float[] distances = new float[k];
        check(LIBRARY.paimon_vindex_reader_optimize_for_search(reader));
        check(allowed == null
                ? LIBRARY.paimon_vindex_reader_search(reader, query, params, ids, distances, k)
                : LIBRARY.paimon_vindex_reader_search_with_roaring_filter(
                        reader, query, params, allowed, allowed.length, ids, distances, k));
        Map<Long, Float> found = new HashMap<>();
        for (int i = 0; i < k; i++) {
            // Short results are padded with -1.
            if (ids[i] >= 0) {
                found.put(ids[i], distances[i]);
            }
        }
        return found;
    }

    @Override
    public void close() {
        LIBRARY.paimon_vindex_reader_free(reader);
    }

    private int copyRanges(Pointer ranges, long count) {
        long[] words = ranges.getLongArray(0, 3 * (int) count);
        for (int at = 0; at < words.length; at += 3) {
            long offset = words[at];
            long length = words[at + 2];
            if (offset < 0 || length > bytes.length - offset) {
                return -1;
            }
            new Pointer(words[at + 1]).write(0, bytes, (int) offset, (int) length);
        }
        return 0;
    }
}
