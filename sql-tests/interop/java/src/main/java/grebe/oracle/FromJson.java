package grebe.oracle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.LocalTime;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import org.apache.paimon.data.BinaryString;
import org.apache.paimon.data.BinaryVector;
import org.apache.paimon.data.Blob;
import org.apache.paimon.data.Decimal;
import org.apache.paimon.data.GenericArray;
import org.apache.paimon.data.GenericMap;
import org.apache.paimon.data.GenericRow;
import org.apache.paimon.data.Timestamp;
import org.apache.paimon.data.variant.GenericVariant;
import org.apache.paimon.types.ArrayType;
import org.apache.paimon.types.DataType;
import org.apache.paimon.types.DataTypes;
import org.apache.paimon.types.DecimalType;
import org.apache.paimon.types.MapType;
import org.apache.paimon.types.MultisetType;
import org.apache.paimon.types.RowKind;
import org.apache.paimon.types.RowType;
import org.apache.paimon.types.VectorType;

/** Turns JSON into Paimon's internal values; the inverse of {@link ToJson}. */
final class FromJson {
    /** A bare row, which is an insert, or {"kind": "-D", "row": [...]}. */
    static GenericRow change(JsonNode change, RowType type) {
        if (change.isArray()) {
            return row(change, type);
        }
        GenericRow row = row(change.required("row"), type);
        row.setRowKind(RowKind.fromShortString(change.required("kind").asText()));
        return row;
    }

    static Object value(JsonNode json, DataType type) {
        if (json.isNull()) {
            return null;
        }
        String text = json.asText();
        return switch (type.getTypeRoot()) {
            case BOOLEAN -> Boolean.valueOf(text);
            case TINYINT -> Byte.valueOf(text);
            case SMALLINT -> Short.valueOf(text);
            case INTEGER -> Integer.valueOf(text);
            case BIGINT -> Long.valueOf(text);
            // Through a double, which is how JavaScript rounds the same digits.
            case FLOAT -> Float.valueOf((float) Double.parseDouble(text));
            case DOUBLE -> Double.valueOf(text);
            case DECIMAL -> decimal(text, (DecimalType) type);
            case CHAR, VARCHAR -> BinaryString.fromString(text);
            case BINARY, VARBINARY -> Base64.getDecoder().decode(text);
            case BLOB -> Blob.fromData(Base64.getDecoder().decode(text));
            case DATE -> Integer.valueOf((int) LocalDate.parse(text).toEpochDay());
            case TIME_WITHOUT_TIME_ZONE -> Integer.valueOf((int) (LocalTime.parse(text).toNanoOfDay() / 1_000_000));
            case TIMESTAMP_WITHOUT_TIME_ZONE, TIMESTAMP_WITH_LOCAL_TIME_ZONE ->
                    Timestamp.fromLocalDateTime(LocalDateTime.parse(text.replace(' ', 'T')));
            case VARIANT -> GenericVariant.fromJson(text);
            case ARRAY -> array(json, ((ArrayType) type).getElementType());
            case VECTOR -> vector(json, ((VectorType) type).getElementType());
            case MAP -> map(json, ((MapType) type).getKeyType(), ((MapType) type).getValueType());
            case MULTISET -> map(json, ((MultisetType) type).getElementType(), DataTypes.INT());
            case ROW -> row(json, (RowType) type);
            default -> throw new IllegalArgumentException("The oracle cannot write " + type);
        };
    }

    /** From an array by position, or from an object by name. */
    private static GenericRow row(JsonNode json, RowType type) {
        if (json.size() != type.getFieldCount()) {
            throw new IllegalArgumentException(json + " does not fit " + type);
        }
        GenericRow row = new GenericRow(type.getFieldCount());
        for (int i = 0; i < type.getFieldCount(); i++) {
            JsonNode field = json.isArray() ? json.get(i) : json.required(type.getFields().get(i).name());
            row.setField(i, value(field, type.getTypeAt(i)));
        }
        return row;
    }

    private static Decimal decimal(String text, DecimalType type) {
        Decimal decimal = Decimal.fromBigDecimal(new BigDecimal(text), type.getPrecision(), type.getScale());
        return Objects.requireNonNull(decimal, () -> text + " does not fit " + type);
    }

    private static GenericArray array(JsonNode json, DataType element) {
        Object[] elements = new Object[json.size()];
        for (int i = 0; i < elements.length; i++) {
            elements[i] = value(json.get(i), element);
        }
        return new GenericArray(elements);
    }

    private static BinaryVector vector(JsonNode json, DataType element) {
        return BinaryVector.fromInternalArray(array(json, element), element);
    }

    private static GenericMap map(JsonNode json, DataType keyType, DataType valueType) {
        Map<Object, Object> entries = new LinkedHashMap<>();
        for (Map.Entry<String, JsonNode> entry : json.properties()) {
            entries.put(value(TextNode.valueOf(entry.getKey()), keyType), value(entry.getValue(), valueType));
        }
        return new GenericMap(entries);
    }
}
