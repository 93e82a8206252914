# The native library finds this class and its methods by name.
-keep class kerf.Native { *; }
