package grebe.oracle.index;

import com.sun.jna.Callback;
import com.sun.jna.Library;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import com.sun.jna.Structure;
import com.sun.jna.Structure.FieldOrder;

/** The C interface of the library in the paimon-vindex wheel. It takes size_t to be 64 bits wide. */
public interface Vindex extends Library {
    Vindex LIBRARY = Native.load("paimon_vindex_ffi", Vindex.class);

    static void check(int status) {
        if (status != 0) {
            throw new IllegalStateException("paimon-vindex: " + LIBRARY.paimon_vindex_last_error());
        }
    }

    static Pointer check(Pointer handle) {
        check(handle == null ? -1 : 0);
        return handle;
    }

    String paimon_vindex_last_error();

    Pointer paimon_vindex_trainer_open(String[] keys, String[] values, long count);

    int paimon_vindex_trainer_add_training_vectors(Pointer trainer, float[] vectors, long count);

    Pointer paimon_vindex_trainer_finish(Pointer trainer);

    void paimon_vindex_trainer_free(Pointer trainer);

    void paimon_vindex_training_free(Pointer training);

    Pointer paimon_vindex_writer_open(Pointer training);

    int paimon_vindex_writer_add_vectors(Pointer writer, long[] ids, float[] vectors, long count);

    int paimon_vindex_writer_write_index(Pointer writer, Output output);

    void paimon_vindex_writer_free(Pointer writer);

    Pointer paimon_vindex_reader_open(Input input);

    int paimon_vindex_reader_metadata(Pointer reader, Metadata metadata);

    int paimon_vindex_reader_optimize_for_search(Pointer reader);

    int paimon_vindex_reader_search(
            Pointer reader, float[] query, SearchParams params, long[] ids, float[] distances, long capacity);

    int paimon_vindex_reader_search_with_roaring_filter(
            Pointer reader, float[] query, SearchParams params, byte[] filter, long filterBytes, long[] ids,
            float[] distances, long capacity);

    void paimon_vindex_reader_free(Pointer reader);

    interface Write extends Callback {
        int invoke(Pointer context, Pointer bytes, long length);
    }

    interface Flush extends Callback {
        int invoke(Pointer context);
    }

    interface Position extends Callback {
        long invoke(Pointer context);
    }

    /** Each range is three 64-bit words: file offset, destination, length. */
    interface ReadRanges extends Callback {
        int invoke(Pointer context, Pointer ranges, long count);
    }

    @FieldOrder({"context", "write", "flush", "position"})
    class Output extends Structure implements Structure.ByValue {
        public Pointer context;
        public Write write;
        public Flush flush;
        public Position position;
    }

    @FieldOrder({"context", "readRanges", "latencyNanos", "windowBytes", "rangesPerRead"})
    class Input extends Structure implements Structure.ByValue {
        public Pointer context;
        public ReadRanges readRanges;
        public long latencyNanos;
        public long windowBytes;
        public long rangesPerRead;
    }

    @FieldOrder({"k", "widthKind", "width"})
    class SearchParams extends Structure implements Structure.ByValue {
        static final int WIDTH_IS_NPROBE = 1;

        public long k;
        public int widthKind;
        public long width;
    }

    @FieldOrder({
        "type", "dimension", "nlist", "metric", "vectors", "pqM", "pqBits", "rqBits", "degree", "searchList", "alpha"
    })
    class Metadata extends Structure {
        public int type;
        public long dimension;
        public long nlist;
        public int metric;
        public long vectors;
        public long pqM;
        public long pqBits;
        public long rqBits;
        public long degree;
        public long searchList;
        public float alpha;
    }
}
