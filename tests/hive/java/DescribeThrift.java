import java.io.File;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;
import org.apache.hadoop.hive.metastore.api.Table;
import org.apache.thrift.*;
import org.apache.thrift.meta_data.FieldMetaData;

/** Prints the wire layout of the metastore's generated Thrift classes; the README gives the format. */
public class DescribeThrift {
  private static final String PACKAGE = "org/apache/hadoop/hive/metastore/api/";
  private static final String WANTED = PACKAGE + "(\\w+|ThriftHiveMetastore\\$\\w+_(args|result))\\.class";

  public static void main(String[] args) throws Exception {
    SortedSet<String> names = new TreeSet<>();
    try (JarFile jar = new JarFile(new File(Table.class.getProtectionDomain().getCodeSource().getLocation().toURI()))) {
      for (JarEntry entry : Collections.list(jar.entries())) {
        if (entry.getName().matches(WANTED)) names.add(entry.getName().replace(".class", "").replace('/', '.'));
      }
    }
    for (String name : names) {
      Class<?> c = Class.forName(name, false, Table.class.getClassLoader());
      if (TBase.class.isAssignableFrom(c)) describeStruct(c);
      else if (TEnum.class.isAssignableFrom(c)) describeEnum(c);
    }
  }

  private static void describeEnum(Class<?> c) {
    for (Object constant : c.getEnumConstants()) {
      System.out.println("enum:" + c.getSimpleName() + "\t" + ((TEnum) constant).getValue() + "\t" + constant);
    }
  }

  @SuppressWarnings("unchecked")
  private static void describeStruct(Class<?> c) throws Exception {
    Map<TFieldIdEnum, FieldMetaData> fields = (Map<TFieldIdEnum, FieldMetaData>) c.getField("metaDataMap").get(null);
    if (fields.isEmpty()) System.out.println(c.getSimpleName() + "\t-\t-\t-\t-");
    List<TFieldIdEnum> ids = new ArrayList<>(fields.keySet());
    ids.sort(Comparator.comparing(TFieldIdEnum::getThriftFieldId));
    for (TFieldIdEnum id : ids) {
      FieldMetaData field = fields.get(id);
      String requirement = field.requirementType == TFieldRequirementType.REQUIRED ? "required"
          : field.requirementType == TFieldRequirementType.OPTIONAL ? "optional" : "default";
      System.out.println(String.join("\t", c.getSimpleName(), "" + id.getThriftFieldId(), field.fieldName, requirement,
          typeName(javaType(c, field.fieldName))));
    }
  }

  /** A union keeps its members in one untyped field, so its getter gives the type. */
  private static Type javaType(Class<?> c, String field) throws Exception {
    if (!TUnion.class.isAssignableFrom(c)) return c.getDeclaredField(field).getGenericType();
    return c.getMethod("get" + Character.toUpperCase(field.charAt(0)) + field.substring(1)).getGenericReturnType();
  }

  /** From the Java type, because Thrift's metadata hides what a typedef or a forward reference stands for. */
  private static String typeName(Type type) {
    if (type instanceof ParameterizedType) {
      StringJoiner arguments = new StringJoiner(",", "<", ">");
      for (Type argument : ((ParameterizedType) type).getActualTypeArguments()) arguments.add(typeName(argument));
      return ((Class<?>) ((ParameterizedType) type).getRawType()).getSimpleName().toLowerCase(Locale.ROOT) + arguments;
    }
    Class<?> c = (Class<?>) type;
    if (c == boolean.class || c == Boolean.class) return "bool";
    if (c == byte.class || c == Byte.class) return "byte";
    if (c == short.class || c == Short.class) return "i16";
    if (c == int.class || c == Integer.class) return "i32";
    if (c == long.class || c == Long.class) return "i64";
    if (c == double.class || c == Double.class) return "double";
    if (c == String.class) return "string";
    if (c == ByteBuffer.class || c == byte[].class) return "binary";
    if (TEnum.class.isAssignableFrom(c)) return "enum";
    if (TBase.class.isAssignableFrom(c)) return "struct:" + c.getSimpleName();
    throw new IllegalArgumentException("no Thrift type for " + c);
  }
}
