package grebe.oracle;

import java.math.BigDecimal;
import java.math.MathContext;
import java.time.LocalDate;
import java.time.LocalTime;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.paimon.data.Blob;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.InternalArray;
import org.apache.paimon.data.InternalMap;
import org.apache.paimon.data.InternalRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.variant.Variant;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypeChecks;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowType;
import org.apache.paimon.types.VectorType;
import org.apache.paimon.utils.InternalRowUtils;

/** Copies Paimon's internal values, which its readers reuse, into plain objects for Jackson to print. */
final class ToJson {
    static List<Object> row(InternalRow row, RowType type) {
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < type.getFieldCount(); i++) {
            values.add(value(InternalRowUtils.get(row, i, type.getTypeAt(i)), type.getTypeAt(i)));
        }
        return values;
    }

    /** The fewest digits that give the same float back, which Float.toString promises only from Java 19 on. */
    static Object shortest(float value) {
        if (!Float.isFinite(value) || value == 0) {
            return number(value);
        }
        BigDecimal exact = new BigDecimal(value);
        for (int digits = 1; ; digits++) {
            double rounded = exact.round(new MathContext(digits)).doubleValue();
            if ((float) rounded == value) {
                return rounded;
            }
        }
    }

    private static Object value(Object value, DataType type) {
        if (value == null) {
            return null;
        }
        return switch (type.getTypeRoot()) {
            case BOOLEAN, TINYINT, SMALLINT, INTEGER -> value;
            case BIGINT, CHAR, VARCHAR -> value.toString();
            case FLOAT -> shortest((Float) value);
            case DOUBLE -> number((Double) value);
            case DECIMAL -> ((Decimal) value).toBigDecimal().toPlainString();
            case BLOB -> Base64.getEncoder().encodeToString(((Blob) value).toData());
            case BINARY, VARBINARY -> Base64.getEncoder().encodeToString((byte[]) value);
            case DATE -> LocalDate.ofEpochDay((Integer) value).toString();
            case TIME_WITHOUT_TIME_ZONE -> time((Integer) value);
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    timestamp((Timestamp) value, DataTypeChecks.getPrecision(type));
            case VARIANT -> ((Variant) value).toJson();
            case ARRAY -> array((InternalArray) value, ((ArrayType) type).getElementType());
            case VECTOR -> array((InternalArray) value, ((VectorType) type).getElementType());
            case MAP -> map((InternalMap) value, ((MapType) type).getKeyType(), ((MapType) type).getValueType());
            case MULTISET -> map((InternalMap) value, ((MultisetType) type).getElementType(), DataTypes.INT());
            case ROW -> zip(((RowType) type).getFieldNames(), row((InternalRow) value, (RowType) type));
            default -> throw new IllegalArgumentException("The oracle cannot read " + type);
        };
    }

    private static Object number(double value) {
        return Double.isFinite(value) ? (Object) value : Double.toString(value);
    }

    private static String time(int millis) {
        String pattern = millis % 1000 == 0 ? "HH:mm:ss" : "HH:mm:ss.SSS";
        return LocalTime.ofNanoOfDay(millis * 1_000_000L).format(DateTimeFormatter.ofPattern(pattern));
    }

    private static String timestamp(Timestamp timestamp, int precision) {
        String fraction = precision == 0 ? "" : "." + "S".repeat(precision);
        return timestamp.toLocalDateTime().format(DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss" + fraction));
    }

    private static List<Object> array(InternalArray array, DataType element) {
        List<Object> values = new ArrayList<>();
        for (int i = 0; i < array.size(); i++) {
            values.add(value(InternalRowUtils.get(array, i, element), element));
        }
        return values;
    }

    private static Map<String, Object> map(InternalMap map, DataType keyType, DataType valueType) {
        return zip(array(map.keyArray(), keyType), array(map.valueArray(), valueType));
    }

    private static Map<String, Object> zip(List<?> keys, List<Object> values) {
        Map<String, Object> object = new LinkedHashMap<>();
        for (int i = 0; i < keys.size(); i++) {
            object.put(String.valueOf(keys.get(i)), values.get(i));
        }
        return object;
    }
}
