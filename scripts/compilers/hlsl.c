// Compiles HLSL with one of Microsoft's compilers, with the flags that wgpu passes.
//
//     hlsl.exe dxc|fxc FILE...      each file's first line is "// " and its entry point's name
//
// The compiler's DLL must lie beside it. MinGW has no dxcapi.h, so methods are called by slot.
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

typedef void ***Object;
typedef struct { void *text; SIZE_T length; UINT encoding; } Source;
#define CALL(result, object, slot, ...) ((result(WINAPI *)())(*(object))[slot])(object, ##__VA_ARGS__)
enum { COMPILE = 3, GET_STATUS = 3, GET_ERRORS = 5, GET_TEXT = 3, GET_LENGTH = 4 };
enum { STRICT_FXC = 1 << 11 };

static GUID compiler_class = {0x73e22d93, 0xe6ce, 0x47f3, {0xb5, 0xbf, 0xf0, 0x66, 0x4f, 0x39, 0xc1, 0xb0}};
static GUID compiler_type = {0x228b4687, 0x5a6a, 0x4730, {0x90, 0x0c, 0x97, 0x02, 0xb2, 0x20, 0x3f, 0x54}};
static GUID result_type = {0x58346cda, 0xdde7, 0x4497, {0x94, 0x61, 0x6f, 0x87, 0xaf, 0x5e, 0x06, 0x59}};
static char text[1 << 24];

static HRESULT(WINAPI *function(const char *library, const char *name))() {
    FARPROC found = GetProcAddress(LoadLibraryA(library), name);
    if (!found) printf("cannot load %s\n", library), exit(2);
    return (HRESULT(WINAPI *)())found;
}

static HRESULT dxc(Source source, const char *name, Object *errors) {
    static Object compiler;
    if (!compiler && function("dxcompiler.dll", "DxcCreateInstance")(&compiler_class, &compiler_type, &compiler)) exit(2);
    wchar_t entry[100];
    mbstowcs(entry, name, 100);
    LPCWSTR flags[] = {L"-E", entry, L"-T", L"cs_6_5", L"-HV", L"2018", L"-no-warnings", L"-Ges", L"-enable-16bit-types"};
    Object result = NULL;
    HRESULT status = CALL(HRESULT, compiler, COMPILE, &source, flags, ARRAYSIZE(flags), NULL, &result_type, &result);
    if (result) CALL(HRESULT, result, GET_STATUS, &status), CALL(HRESULT, result, GET_ERRORS, errors);
    return status;
}

static HRESULT fxc(Source source, const char *name, Object *errors) {
    Object code = NULL;
    return function("d3dcompiler_47.dll", "D3DCompile")(
        source.text, source.length, NULL, NULL, NULL, name, "cs_5_1", STRICT_FXC, 0, &code, errors);
}

int main(int count, char **words) {
    int failures = 0;
    for (int i = 2; i < count; i++) {
        FILE *file = fopen(words[i], "rb");
        if (!file) return perror(words[i]), 2;
        Source source = {text, fread(text, 1, sizeof text - 1, file), CP_UTF8};
        fclose(file);
        char name[100] = "main";
        sscanf(text, "// %99s", name);
        Object errors = NULL;
        HRESULT status = (strcmp(words[1], "fxc") ? dxc : fxc)(source, name, &errors);
        if (!status) continue;
        failures++;
        printf("%s fails\n", words[i]);
        if (errors) printf("%.*s\n", (int)CALL(SIZE_T, errors, GET_LENGTH), CALL(char *, errors, GET_TEXT));
    }
    return failures > 0;
}
