package configs

import (
	"fmt"
	"reflect"
)

// Show returns the settings that a period's job has, by their keys in a file, with the password hidden.
func (f *File) Show(period Period) map[string]any {
	settings := f.Settings
	settings.Job, settings.Include = *f.For(period), nil
	return show(reflect.ValueOf(settings)).(map[string]any)
}

func show(v reflect.Value) any {
	switch v.Kind() {
	case reflect.Struct:
		section := map[string]any{}
		for name, field := range fieldsOf(v.Type()) {
			if value := v.FieldByName(field.Name); !value.IsZero() && (value.Kind() != reflect.Slice || value.Len() > 0) {
				section[name] = show(value)
			}
		}
		return section
	case reflect.Slice:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = show(v.Index(i))
		}
		return items
	case reflect.Bool, reflect.Int:
		return v.Interface()
	}
	return fmt.Sprint(v.Interface())
}
