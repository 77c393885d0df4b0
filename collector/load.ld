/* Every process of a job loads the collector, and pays a page fault for each stretch that it
   touches. So the code that runs at load is kept together. The patterns match mangled paths. */
SECTIONS {
    .text.at_load : {
        *(.text.*gpucollect7binding* .text.*gpucollect3elf* .text.*gpucollect9libraries*)
        *(.text.*gpucollect6config* .text.*gpucollect11environment* .text.*gpucollect5clock*)
        *(.text.*gpucollect4load* .text.*gpucollect7session* .text.*gpucollect9lifecycle*)
        *(.text.*gpucollect5stack* .text.*gpucollect..heap* .text.*thread_sanitizer*)
        *(.text.*on_load* .text.*offer_ourselves* .text.*__gmon_start__* .text.*__rust_*)
        *(.text.*3std3env* .text.*3std4path* .text.*3std3sys4args* .text.*4sync4once*)
        *(.text.*3sys3env* .text.*3sys4path* .text.*ctor_private* .text.*unattached7explain*)
        *(.text.*once_lock* .text.*c_str* .text.*4core3str* .text.*FnOnce9call_once* .text.*raw_vec*)
    }
} INSERT BEFORE .text;
