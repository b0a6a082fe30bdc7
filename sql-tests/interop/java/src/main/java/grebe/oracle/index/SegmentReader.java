package grebe.oracle.index;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.Map;
import java.util.Optional;
import org.apache.paimon.globalindex.GlobalIndexIOMeta;
import org.apache.paimon.globalindex.GlobalIndexReader;
import org.apache.paimon.globalindex.ScoredGlobalIndexResult;
import org.apache.paimon.globalindex.io.GlobalIndexFileReader;
import org.apache.paimon.predicate.VectorSearch;
import org.apache.paimon.utils.RoaringNavigableMap64;

/** Answers Paimon's vector searches of one segment. */
record SegmentReader(GlobalIndexFileReader files, GlobalIndexIOMeta segment) {
    /** A proxy, because the interface also demands a dozen scalar lookups that no vector index is asked for. */
    GlobalIndexReader asIndexReader() {
        InvocationHandler handler = (proxy, method, args) -> switch (method.getName()) {
            case "visitVectorSearch" -> completedFuture(search((VectorSearch) args[0]));
            case "visitBatchVectorSearch" -> InvocationHandler.invokeDefault(proxy, method, args);
            case "close" -> null;
            default -> throw new UnsupportedOperationException(method.toString());
        };
        Class<?>[] interfaces = {GlobalIndexReader.class};
        return (GlobalIndexReader) Proxy.newProxyInstance(getClass().getClassLoader(), interfaces, handler);
    }

    private Optional<ScoredGlobalIndexResult> search(VectorSearch search) throws IOException {
        RoaringNavigableMap64 allowed = search.includeRowIds();
        // The automatic probe width depends on k, so k is capped as upstream caps it.
        int k = allowed == null ? search.limit() : (int) Math.min(search.limit(), allowed.getLongCardinality());
        if (k == 0) {
            return Optional.empty();
        }
        String nprobe = search.options().get("ivf.nprobe");
        try (IndexFile index = new IndexFile(files.getInputStream(segment))) {
            String metric = index.header().metric();
            Map<Long, Float> distances = index.search(
                    search.vector(), k, nprobe == null ? null : Integer.valueOf(nprobe),
                    allowed == null ? null : allowed.serialize());
            RoaringNavigableMap64 ids = new RoaringNavigableMap64();
            distances.keySet().forEach(ids::add);
            return ids.isEmpty()
                    ? Optional.empty()
                    : Optional.of(ScoredGlobalIndexResult.create(ids, id -> score(metric, distances.get(id))));
        }
    }

    private static float score(String metric, float distance) {
        return switch (metric) {
            case "l2" -> 1 / (1 + distance);
            case "cosine" -> 1 - distance;
            default -> -distance;
        };
    }
}
